"""Calls on a gallery's named people."""

from collections.abc import Iterator

from reidserve.client import results
from reidserve.client.calls.base import Calls, gallery_route, person_route


class PeopleCalls(Calls):
    def identities(
        self, gallery: str, *, contains: str | None = None, newest_first: bool = False
    ) -> Iterator[results.Identity]:
        path = gallery_route(gallery, "identities")
        return self._list(results.Identity, path, newest_first, contains=contains)

    def identity(self, gallery: str, name: str) -> results.Identity:
        return self._call(results.Identity, "GET", person_route(gallery, name))

    def rename_identity(self, gallery: str, name: str, new_name: str) -> results.Identity:
        """Rename a person. If the new name is taken, the two people merge."""
        path, body = person_route(gallery, name), {"name": new_name}
        return self._call(results.Identity, "PATCH", path, json=body, repeatable=False)

    def erase_identity(self, gallery: str, name: str) -> results.Erasure | None:
        """Delete a person with their images. None if they are gone but the answer was lost."""
        return self._erase(person_route(gallery, name))
