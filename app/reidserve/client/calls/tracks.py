"""Calls on a gallery's tracks."""

from collections.abc import Iterator
from datetime import datetime

from pydantic_core import to_jsonable_python

from reidserve.client import results
from reidserve.client.calls.base import Calls, gallery_route, person_route


class TrackCalls(Calls):
    def tracks(
        self,
        gallery: str,
        *,
        identity: str | None = None,
        camera: str | None = None,
        track_id: str | None = None,
        unlabelled: bool = False,
        captured_from: datetime | str | None = None,
        captured_before: datetime | str | None = None,
        newest_first: bool = False,
    ) -> Iterator[results.Track]:
        """The tracks that pass the filters. A time range keeps those that overlap it."""
        filters = {"identity": identity, "camera": camera, "track_id": track_id}
        times = {"captured_from": captured_from, "captured_before": captured_before}
        filters |= to_jsonable_python(times)
        path = gallery_route(gallery, "tracks")
        return self._list(results.Track, path, newest_first, unlabelled=unlabelled, **filters)

    def track(self, gallery: str, track: str) -> results.Track:
        return self._call(results.Track, "GET", gallery_route(gallery, "tracks", track))

    def track_images(self, gallery: str, track: str) -> Iterator[results.Image]:
        path = gallery_route(gallery, "tracks", track, "images")
        return self._list(results.Image, path, newest_first=False)

    def label_track(self, gallery: str, track: str, identity: str | None) -> results.Track:
        """Give all of a track's images a name. None clears it."""
        path = gallery_route(gallery, "tracks", track)
        return self._call(results.Track, "PATCH", path, json={"identity": identity})

    def erase_track(self, gallery: str, track: str) -> results.Erasure | None:
        """Delete a track with its images. None if it is gone but the answer was lost."""
        return self._erase(gallery_route(gallery, "tracks", track))

    def route(
        self, gallery: str, name: str, *, newest_first: bool = False
    ) -> Iterator[results.Track]:
        """A person's tracks in time order."""
        return self._list(results.Track, f"{person_route(gallery, name)}/route", newest_first)
