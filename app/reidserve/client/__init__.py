"""A typed client for a running service. It loads none of the heavy libraries."""

from reidserve.client.calls import Client
from reidserve.client.connection import ServiceError, SeveralPeopleError
from reidserve.client.discovery import connect
from reidserve.client.importing import import_path
from reidserve.client.results import Answer, Job
from reidserve.client.video_importing import import_videos
from reidserve.datasets.importing.video_listing import VideoFile

__all__ = [
    "Answer",
    "Client",
    "Job",
    "ServiceError",
    "SeveralPeopleError",
    "VideoFile",
    "connect",
    "import_path",
    "import_videos",
]
