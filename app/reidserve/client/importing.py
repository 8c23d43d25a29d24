"""Importing a folder or an archive from this machine, batch by batch."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError

from reidserve.client.calls import Client
from reidserve.client.calls.base import FilePath
from reidserve.client.connection import ServiceError
from reidserve.client.results import FramePeople
from reidserve.datasets.importing.batches import Loaded, Summary, Tally, list_import, load_batches
from reidserve.datasets.importing.frames import cut_into_people
from reidserve.datasets.importing.label_parsing import LABELS
from reidserve.datasets.importing.options import ImportOptions, LabelSource, MoreOptions
from reidserve.datasets.importing.sources import open_path
from reidserve.errors import BadDatasetError
from reidserve.progress import Progress, silent
from reidserve.settings import read_settings

_REFUSALS_OF_CONTENT = (413, 422)


def import_path(
    client: Client,
    gallery: str,
    path: FilePath,
    labels: LabelSource = "auto",
    time_format: str | None = None,
    progress: Progress = silent,
    *,
    dry_run: bool = False,
    **more: Unpack[MoreOptions],
) -> Summary:
    """Upload what the gallery lacks, and create the gallery if need be.

    The images get the keys that the server's own import gives them, so neither repeats the other.
    A `dry_run` changes nothing, and decodes no image.
    """
    try:
        options = ImportOptions(labels=labels, time_format=time_format or None, **more)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadDatasetError(f"The option {fault['loc'][0]} is wrong: {fault['msg']}.") from None
    max_image_bytes = read_settings().max_image_bytes
    with open_path(Path(path), options.encoding) as files:
        tally = Tally(list_import(files, options), options.relabel)
        # A sheet's key does not vouch for the content, so the server must see those files.
        given = {record.labels.upload_key for record in tally.listing.records if not dry_run}
        exists = _exists(client, gallery) if dry_run else bool(client.create_gallery(gallery))

        def stored_ids(keys: list[str]) -> dict[str, str]:
            return client.stored_ids(gallery, keys) if exists else {}

        def count_stored(existing: list[Loaded]) -> None:
            other = client.compare_labels(
                gallery,
                [each.record.labels for each in existing],
                tally.listing.fields,
                relabel=options.relabel and not dry_run,
            )
            for each in existing:
                tally.store(each.record, True, other.get(each.key))

        progress("importing", 0)
        batches = load_batches(files, tally, max_image_bytes)
        if options.detect:
            find = None if dry_run else partial(_detect, client)
            batches = cut_into_people(batches, tally, stored_ids, count_stored, find)
        for batch in batches:
            stored = stored_ids([each.key for each in batch if each.key not in given])
            existing = [each for each in batch if each.key in stored]
            missing = [each for each in batch if each.key not in stored]
            if dry_run:
                for each in missing:
                    tally.store(each.record, existing=False)
            else:
                for _, some in groupby(missing, _frame):
                    existing += _upload(client, gallery, list(some), tally)
            if existing:
                count_stored(existing)
            progress("importing", tally.done)
    return tally.summary()


def _frame(image: Loaded) -> tuple[str, str] | None:
    return (image.record.path, image.record.filename) if image.record.box else None


def _exists(client: Client, gallery: str) -> bool:
    try:
        return bool(client.gallery(gallery))
    except ServiceError as error:
        if error.status != 404:
            raise
        return False


def _detect(client: Client, frames: list[Loaded]) -> list[FramePeople]:
    """The people in each frame. If a limit refuses the request, each frame is sent by itself."""
    try:
        return client.detect([(each.record.filename, each.content) for each in frames])
    except ServiceError as error:
        if error.status not in _REFUSALS_OF_CONTENT:
            raise
        if len(frames) == 1:
            return [FramePeople(filename=frames[0].record.filename, people=[], error=str(error))]
    return [found for frame in frames for found in _detect(client, [frame])]


def _upload(client: Client, gallery: str, batch: Sequence[Loaded], tally: Tally) -> list[Loaded]:
    """Count the images that are stored or refused, and return those that were there already.

    A limit refuses a whole request, so halve it until it fits or one file is to blame.
    """
    records = [each.record for each in batch]
    fields: dict[str, Any] = {
        label: [getattr(record.labels, label) for record in records] for label in LABELS
    }
    files = [(each.record.filename, each.content) for each in batch]
    if boxes := [record.box for record in records if record.box]:
        fields |= {"boxes": [box.numbers for box in boxes], "box_format": boxes[0].format}
        del files[1:]  # They are all one frame, which is sent once.
    try:
        receipts = client.upload(gallery, files, **fields)
    except ServiceError as error:
        if error.status not in _REFUSALS_OF_CONTENT:
            raise
        if half := len(batch) // 2:
            parts = batch[:half], batch[half:]
            return [each for part in parts for each in _upload(client, gallery, part, tally)]
        tally.skip(records[0], str(error))
        return []
    for record, receipt in zip(records, receipts, strict=True):
        if not receipt.existing:
            tally.count(record, receipt)
    return [each for each, receipt in zip(batch, receipts, strict=True) if receipt.existing]
