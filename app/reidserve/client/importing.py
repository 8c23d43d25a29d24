"""Importing a folder or an archive from this machine, batch by batch."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from reidserve.client.calls import Client, FilePath
from reidserve.client.connection import ServiceError
from reidserve.datasets.importing import (
    LabelSource,
    Loaded,
    Summary,
    Tally,
    list_import,
    load_batches,
)
from reidserve.datasets.records import ImageLabels
from reidserve.datasets.sources import open_path
from reidserve.progress import Progress, silent
from reidserve.settings import read_settings


def import_path(
    client: Client,
    gallery: str,
    path: FilePath,
    labels: LabelSource = "auto",
    time_format: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Upload what the gallery lacks, and create the gallery if need be.

    The images get the keys that the server's own import gives them, so neither repeats the other.
    """
    max_image_bytes = read_settings().max_image_bytes
    with open_path(Path(path)) as files:
        tally = Tally(list_import(files, labels, time_format))
        # A sheet's key does not vouch for the content, so the server must see those files.
        given = {record.labels.upload_key for record in tally.listing.records}
        client.create_gallery(gallery)
        progress("importing", 0)
        for batch in load_batches(files, tally, max_image_bytes):
            keys = (each.record.labels.upload_key for each in batch)
            stored = client.stored_ids(gallery, [key for key in keys if key and key not in given])
            missing = []
            for each in batch:
                if each.record.labels.upload_key in stored:
                    tally.store(each.record, existing=True)
                else:
                    missing.append(each)
            if missing:
                _upload(client, gallery, missing, tally)
            progress("importing", tally.done)
    return tally.summary()


def _upload(client: Client, gallery: str, batch: Sequence[Loaded], tally: Tally) -> None:
    """A limit refuses a whole request, so halve it until it fits or one file is to blame."""
    records = [each.record for each in batch]
    labels = {
        field.name: [getattr(record.labels, field.name) for record in records]
        for field in fields(ImageLabels)
    }
    files = [(each.record.filename, each.content) for each in batch]
    try:
        receipts = client.upload(gallery, files, **labels)
    except ServiceError as error:
        if error.status not in (413, 422):
            raise
        if half := len(batch) // 2:
            _upload(client, gallery, batch[:half], tally)
            _upload(client, gallery, batch[half:], tally)
        else:
            tally.skip(records[0], str(error))
        return
    for record, receipt in zip(records, receipts, strict=True):
        if receipt.error:
            tally.skip(record, receipt.error)
        else:
            tally.store(record, receipt.existing)
