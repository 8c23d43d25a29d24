"""Calls on a gallery's images."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Unpack
from uuid import uuid4

from pydantic_core import to_jsonable_python

from reidserve.client import results
from reidserve.client.calls.base import PAGE_SIZE, Calls, gallery_route
from reidserve.client.forms import (
    Box,
    Labels,
    Pictures,
    UploadLabels,
    file_parts,
    form_fields,
)


class ImageCalls(Calls):
    def upload(
        self,
        gallery: str,
        pictures: Pictures,
        *,
        boxes: Sequence[Box | None] = (),
        detect: bool = False,
        upload_key: str | Sequence[str | None] | None = None,
        **labels: Unpack[UploadLabels],
    ) -> list[results.Receipt]:
        """Add images in one request. A file without a key gets a random one, for the retries.

        With `detect`, the pictures are whole frames, and there is a receipt for each person.
        """
        files = file_parts(pictures)
        if upload_key is None:
            upload_key = [None] * max(len(files), len(boxes))
        given = [upload_key] if isinstance(upload_key, str) else upload_key
        data = form_fields(boxes, upload_key=[key or uuid4().hex for key in given], **labels)
        data |= form_fields(detect=detect or None)
        path = gallery_route(gallery, "images")
        return self._call(results.Receipts, "POST", path, files=files, data=data).items

    def stored_ids(self, gallery: str, upload_keys: Iterable[str]) -> dict[str, str]:
        """The image of each key that the gallery holds."""
        path, keys, ids = gallery_route(gallery, "images", "lookup"), iter(upload_keys), {}
        while some := list(islice(keys, PAGE_SIZE)):
            ids.update(self._call(results.StoredKeys, "POST", path, json={"upload_keys": some}).ids)
        return ids

    def images(
        self,
        gallery: str,
        *,
        identity: str | None = None,
        camera: str | None = None,
        external_id: str | None = None,
        unlabelled: bool = False,
        newest_first: bool = False,
    ) -> Iterator[results.Image]:
        labels = {"identity": identity, "camera": camera, "external_id": external_id}
        path = gallery_route(gallery, "images")
        return self._list(results.Image, path, newest_first, unlabelled=unlabelled, **labels)

    def image(self, gallery: str, image_id: str) -> results.Image:
        return self._call(results.Image, "GET", gallery_route(gallery, "images", image_id))

    def content(self, gallery: str, image_id: str) -> bytes:
        """The file as it was uploaded."""
        return self._send("GET", gallery_route(gallery, "images", image_id, "content")).content

    def thumbnail(self, gallery: str, image_id: str) -> bytes:
        """A small upright JPEG file."""
        return self._send("GET", gallery_route(gallery, "images", image_id, "thumbnail")).content

    def relabel(self, gallery: str, image_id: str, **labels: Unpack[Labels]) -> results.Image:
        """Change an image's labels. One that is left out stays, and None clears one."""
        path = gallery_route(gallery, "images", image_id)
        return self._call(results.Image, "PATCH", path, json=to_jsonable_python(labels))

    def delete_image(self, gallery: str, image_id: str) -> None:
        self._send("DELETE", gallery_route(gallery, "images", image_id))
