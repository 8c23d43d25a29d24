"""Calls on galleries."""

from collections.abc import Iterator

from reidserve.client import results
from reidserve.client.calls.base import Calls, gallery_route
from reidserve.client.connection import route


class GalleryCalls(Calls):
    def galleries(self, *, newest_first: bool = False) -> Iterator[results.Gallery]:
        return self._list(results.Gallery, route("galleries"), newest_first)

    def create_gallery(self, name: str) -> results.Gallery:
        """Create a gallery. One that exists is returned unchanged."""
        return self._call(results.Gallery, "PUT", gallery_route(name))

    def gallery(self, name: str) -> results.Gallery:
        return self._call(results.Gallery, "GET", gallery_route(name))

    def census(self, gallery: str) -> results.Census:
        return self._call(results.Census, "GET", gallery_route(gallery, "census"))

    def set_retention(self, gallery: str, days: int | None) -> results.Gallery:
        """Have images erased once they have been stored this long. None keeps them for ever."""
        return self._call(
            results.Gallery, "PUT", gallery_route(gallery, "retention"), json={"days": days}
        )

    def delete_gallery(self, name: str) -> results.Erasure | None:
        """Delete a gallery with its images. None if it is gone but the answer was lost."""
        return self._erase(gallery_route(name))
