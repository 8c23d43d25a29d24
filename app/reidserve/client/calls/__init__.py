"""One method for each call of the API, in a file for each subject."""

from typing import Self

from reidserve.client.calls.archives import ArchiveCalls
from reidserve.client.calls.detection import DetectionCalls
from reidserve.client.calls.galleries import GalleryCalls
from reidserve.client.calls.images import ImageCalls
from reidserve.client.calls.jobs import JobCalls
from reidserve.client.calls.models import ModelCalls
from reidserve.client.calls.people import PeopleCalls
from reidserve.client.calls.search import SearchCalls
from reidserve.client.calls.server import ServerCalls
from reidserve.client.calls.tracks import TrackCalls
from reidserve.client.calls.videos import VideoCalls


class Client(
    ArchiveCalls,
    DetectionCalls,
    ImageCalls,
    JobCalls,
    ModelCalls,
    GalleryCalls,
    PeopleCalls,
    SearchCalls,
    ServerCalls,
    TrackCalls,
    VideoCalls,
):
    """A connection to one server, which threads may share.

    A call is sent again up to `retries` times if the connection fails and repeating it is safe,
    and for up to `busy_seconds` while the server's queue is full.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.http.close()
