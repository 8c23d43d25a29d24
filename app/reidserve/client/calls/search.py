"""Calls that search, verify and confirm."""

from collections.abc import Iterator, Sequence
from typing import Unpack
from uuid import uuid4

from reidserve.client import results
from reidserve.client.calls.base import Calls, gallery_route
from reidserve.client.connection import route
from reidserve.client.forms import (
    Box,
    Labels,
    Picture,
    Pictures,
    SearchOptions,
    file_parts,
    form_fields,
)
from reidserve.imaging.boxes import BoxFormat


class SearchCalls(Calls):
    def search(
        self,
        gallery: str,
        shots: "Pictures | None" = None,
        *,
        image_id: str | None = None,
        track: str | None = None,
        include_own_track: bool = False,
        boxes: Sequence[Box | None] = (),
        **options: Unpack[SearchOptions],
    ) -> results.Answer:
        """Rank a gallery for shots of one person, or for a stored image or track."""
        stored = {
            "image_id": image_id,
            "track": track,
            "include_own_track": include_own_track or None,
        }
        files, data = file_parts(shots), form_fields(boxes, **stored, **options)
        return self._call(
            results.Answer, "POST", gallery_route(gallery, "search"), files=files, data=data
        )

    def search_batch(
        self,
        gallery: str,
        probes: Pictures,
        *,
        boxes: Sequence[Box | None] = (),
        **options: Unpack[SearchOptions],
    ) -> list[results.Outcome]:
        """Rank a gallery for each picture or box by itself. A bad file gets an `error`."""
        files, data = file_parts(probes), form_fields(boxes, **options)
        path = gallery_route(gallery, "search", "batch")
        return self._call(results.Outcomes, "POST", path, files=files, data=data).items

    def verify(
        self,
        *pictures: Picture,
        boxes: Sequence[Box | None] = (),
        box_format: BoxFormat | None = None,
        detect: bool | None = None,
        gallery: str | None = None,
        model_id: str | None = None,
        false_match_rate: float | None = None,
    ) -> results.Verification:
        """Say whether two pictures, or two boxes of one frame, show one person."""
        data = form_fields(gallery=gallery, model_id=model_id, false_match_rate=false_match_rate)
        data |= form_fields(boxes, box_format=box_format, detect=detect)
        files = file_parts(pictures)
        return self._call(results.Verification, "POST", route("verify"), files=files, data=data)

    def confirm(
        self,
        gallery: str,
        result_id: str,
        probe: "Picture | None" = None,
        *,
        image_id: str | None = None,
        box: Box | None = None,
        box_format: BoxFormat | None = None,
        detect: bool | None = None,
        move: bool = False,
        upload_key: str | None = None,
        **labels: Unpack[Labels],
    ) -> results.Confirmation:
        """Store the probe, or take a stored one, and give it and the result one identity."""
        if files := file_parts(probe):
            upload_key = upload_key or uuid4().hex
        data = form_fields(result_id=result_id, image_id=image_id, move=move, upload_key=upload_key)
        data |= form_fields([] if box is None else [box], box_format=box_format, detect=detect)
        data |= form_fields(**labels)
        path = gallery_route(gallery, "confirmations")
        return self._call(results.Confirmation, "POST", path, files=files, data=data)

    def confirmations(
        self, gallery: str, *, newest_first: bool = False
    ) -> Iterator[results.Confirmation]:
        path = gallery_route(gallery, "confirmations")
        return self._list(results.Confirmation, path, newest_first)

    def undo(self, gallery: str, confirmation_id: str) -> None:
        self._send("DELETE", gallery_route(gallery, "confirmations", confirmation_id))
