"""Adding images to a gallery."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Halves
from reidserve.datasets.records import ImageLabels
from reidserve.errors import BadImageError
from reidserve.imaging.quality import Notice, assess
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.ingest.intake import Crop, Intake
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage
from reidserve.storage.galleries import descriptors, images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.models import switches

_KEY_TAKEN = "Its upload_key belongs to an image with other content. Give each image its own key."


@dataclass(frozen=True)
class Accepted(NewImage):
    crop: Crop
    warnings: list[Notice]


@dataclass(frozen=True)
class Receipt:
    """What became of one file: it has an id or an error."""

    filename: str
    id: int | None = None
    error: str | None = None
    existing: bool | None = None
    """True if the image was there already under its upload key."""
    warnings: list[Notice] | None = None
    """What is poor about the crop, which is stored all the same."""


@dataclass(frozen=True)
class Stored:
    """A transaction that has stored images, and is still open."""

    connection: sa.Connection
    gallery: Gallery
    receipts: list[Receipt]


def upload(
    context: Context, gallery_name: str, files: Sequence[tuple[IncomingFile, ImageLabels]]
) -> list[Receipt]:
    """Store the usable files in one transaction, after which they are durable and searchable.

    A bad file spoils only its own receipt. A file past a limit refuses the whole request.
    """
    with context.database.reading() as connection:
        lookup.gallery(connection, gallery_name)  # A wrong name is refused before any work is done.
    intake = Intake(context.settings)
    usable: dict[int, Accepted] = {}
    receipts: dict[int, Receipt] = {}
    for place, (file, labels) in enumerate(files):
        try:
            usable[place] = accept(context, intake, file, labels)
        except BadImageError as error:
            receipts[place] = Receipt(file.name, error=str(error))
    with storing(context, gallery_name, list(usable.values())) as stored:
        receipts.update(zip(usable, stored.receipts, strict=True))
    return [receipts[place] for place in range(len(files))]


def stored_ids(context: Context, gallery_name: str, keys: Sequence[str]) -> dict[str, int]:
    """The images that the gallery holds under any of these upload keys."""
    with context.database.reading() as connection:
        return images.by_keys(connection, lookup.gallery(connection, gallery_name).id, keys)


def accept(context: Context, intake: Intake, file: IncomingFile, labels: ImageLabels) -> Accepted:
    limits.check_metadata(context.settings, labels.metadata)
    with stage("decode"):
        crop = intake.read(file)
        warnings = assess(crop.pixels())
    return Accepted(file.name, crop.media_type, crop.content, labels, crop, warnings)


@contextmanager
def storing(
    context: Context,
    gallery_name: str,
    new: Sequence[Accepted],
    ready: Mapping[tuple[str, int], Halves] | None = None,
) -> Iterator[Stored]:
    """Describe and store the images whose keys are new. They are committed with the block.

    Describing is slow, so it happens before the transaction, and again for whatever a switch or a
    deletion has made necessary in between. Vectors may be `ready`, by reduction and place.
    """
    vectors = dict(ready or {})
    reduction_of: dict[str, str] = {}
    while True:
        with context.database.reading() as connection:
            gallery = lookup.gallery(connection, gallery_name)
            model_ids = switches.models_needed(connection, gallery)
            fresh = unstored(connection, gallery, new)
        for model_id in model_ids if fresh else ():
            matcher = context.matcher(model_id)
            reduction_id = reduction_of[model_id] = matcher.reduction_id
            if keys := [(reduction_id, at) for at in fresh if (reduction_id, at) not in vectors]:
                crops = (new[at].crop.pixels() for _, at in keys)
                with stage("describe"):
                    described = matcher.describe(crops, context.extractor)
                vectors.update(zip(keys, described, strict=True))
        with stage("store"), context.database.writing() as connection:
            gallery = lookup.gallery_to_change(connection, gallery_name)
            needed = switches.models_needed(connection, gallery)
            described_for, fresh = set(fresh), unstored(connection, gallery, new)
            if not (needed <= model_ids and described_for.issuperset(fresh)):
                continue
            ids = images.add(connection, gallery, [new[at] for at in fresh]) if fresh else []
            for reduction_id in {reduction_of[model_id] for model_id in needed if fresh}:
                rows = np.stack([vectors[reduction_id, at] for at in fresh])
                descriptors.add(connection, reduction_id, ids, rows)
            added = dict(zip(fresh, ids, strict=True))
            yield Stored(connection, gallery, receipts_for(connection, gallery, new, added))
            return


def _known(connection: sa.Connection, gallery: Gallery, new: Sequence[NewImage]) -> dict[str, int]:
    keys = [image.labels.upload_key for image in new if image.labels.upload_key]
    return images.by_keys(connection, gallery.id, keys) if keys else {}


def unstored(connection: sa.Connection, gallery: Gallery, new: Sequence[NewImage]) -> list[int]:
    """The places of the images that have no key, or are the first with a new one."""
    known = _known(connection, gallery, new)
    firsts: dict[str | int, int] = {}
    for place, image in enumerate(new):
        firsts.setdefault(image.labels.upload_key or place, place)
    return [place for key, place in firsts.items() if key not in known]


def receipts_for(
    connection: sa.Connection, gallery: Gallery, new: Sequence[Accepted], added: dict[int, int]
) -> list[Receipt]:
    """For images that have just been `added`, by place, or else are there under their keys."""
    known = _known(connection, gallery, new)

    def receipt(place: int, image: Accepted) -> Receipt:
        warnings = image.warnings or None
        if place in added:
            return Receipt(image.filename, added[place], warnings=warnings)
        image_id = known[str(image.labels.upload_key)]
        if images.content(connection, image_id) != image.content:
            return Receipt(image.filename, error=_KEY_TAKEN)
        return Receipt(image.filename, image_id, existing=True, warnings=warnings)

    return [receipt(place, image) for place, image in enumerate(new)]
