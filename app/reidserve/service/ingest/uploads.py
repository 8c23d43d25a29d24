"""Adding images to a gallery: `accept` each file, `describe` the crops, then `commit` them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import TypeVar

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Halves, Pixels
from reidserve.datasets.records import CutFrom, ImageLabels
from reidserve.errors import BadImageError
from reidserve.imaging.quality import assess
from reidserve.records.search import Notice
from reidserve.records.uploads import Receipt
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.ingest.intake import Crop, Intake
from reidserve.service.limits import IncomingFile
from reidserve.service.runtime.timing import stage
from reidserve.storage.galleries import descriptors, images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.models import switches

Result = TypeVar("Result")

_KEY_TAKEN = "Its upload_key belongs to an image with other content. Give each image its own key."


@dataclass(frozen=True)
class Accepted(NewImage):
    """An image that has passed the checks, and is not stored yet."""

    crop: Crop
    warnings: list[Notice]


@dataclass(frozen=True)
class Stored:
    """A transaction that has stored images, and is still open."""

    connection: sa.Connection
    gallery: Gallery
    receipts: list[Receipt]


@dataclass(frozen=True)
class Vectors:
    """The vectors that have been computed so far for a list of new images."""

    rows: dict[tuple[str, int], Halves] = field(default_factory=dict)
    """Each vector, of shape (dimension,), by reduction id and the image's position in the list."""
    reduction_ids: dict[str, str] = field(default_factory=dict)
    """The reduction of each model, so that `commit` loads no model inside its transaction."""


def upload(
    context: Context, gallery_name: str, files: Sequence[tuple[IncomingFile, ImageLabels]]
) -> list[Receipt]:
    """Store the usable files in one transaction, after which they are durable and searchable.

    A bad file spoils only its own receipt. A file past a limit refuses the whole request.
    """
    with context.database.reading() as connection:
        # A wrong name is refused before any work is done.
        gallery = lookup.gallery(connection, gallery_name)
        known = _ids_by_key(connection, gallery, (labels for _, labels in files))
    intake = Intake(context.settings)
    checked: dict[int, tuple[bytes, str, tuple[int, int, int, int] | None]] = {}
    usable: dict[int, Accepted] = {}
    receipts: dict[int, Receipt] = {}
    described: list[int] = []

    @contextmanager
    def failing_alone(place: int) -> Iterator[None]:
        try:
            yield
        except BadImageError as error:
            receipts[place] = Receipt(filename=files[place][0].name, error=str(error))

    def new_crops() -> Iterator[Pixels]:
        """Decode each file only when it is asked for, while other threads describe earlier ones."""
        for place, content in checked.items():
            file, labels = files[place]
            with failing_alone(place), stage("decode"):
                usable[place] = _accepted(file, labels, intake.decoded(*content))
            if place in usable and labels.upload_key not in known:
                described.append(len(usable) - 1)
                yield usable[place].crop.pixels()

    for place, (file, labels) in enumerate(files):
        limits.check_metadata(context.settings, labels.metadata)
        with failing_alone(place), stage("decode"):
            checked[place] = intake.checked(file)
    crops, vectors = new_crops(), Vectors()
    if (first := next(crops, None)) is not None:
        matcher = context.matcher(gallery.model_id)
        with stage("describe"):
            rows = matcher.describe(chain([first], crops), context.extractor)
        vectors.rows.update(zip(product([matcher.reduction_id], described), rows, strict=True))
    added = store(context, gallery_name, [*usable.values()], lambda done: done.receipts, vectors)
    receipts.update(zip(usable, added, strict=True))
    return [receipts[place] for place in range(len(files))]


def stored_ids(context: Context, gallery_name: str, keys: Sequence[str]) -> dict[str, int]:
    """The images that the gallery holds under any of these upload keys."""
    with context.database.reading() as connection:
        return images.by_keys(connection, lookup.gallery(connection, gallery_name).id, keys)


def accept(context: Context, intake: Intake, file: IncomingFile, labels: ImageLabels) -> Accepted:
    limits.check_metadata(context.settings, labels.metadata)
    with stage("decode"):
        return _accepted(file, labels, intake.read(file))


def _accepted(file: IncomingFile, labels: ImageLabels, crop: Crop) -> Accepted:
    if crop.box:
        labels = replace(labels, cut_from=replace(labels.cut_from or CutFrom(), box=crop.box))
    return Accepted(file.name, crop.media_type, crop.content, labels, crop, assess(crop.pixels()))


def store(
    context: Context,
    gallery_name: str,
    new: Sequence[Accepted],
    then: Callable[[Stored], Result],
    vectors: Vectors | None = None,
) -> Result:
    """Store the images whose keys are new, and return what `then` does in the same transaction.

    Describing is slow, so it happens before the transaction. It is repeated for whatever a switch
    or a deletion has made necessary in between. `vectors` may hold some that are known already.
    """
    vectors = vectors or Vectors()
    while True:
        describe(context, gallery_name, new, vectors)
        with stage("store"), context.database.writing() as connection:
            if stored := commit(connection, gallery_name, new, vectors):
                return then(stored)


def describe(
    context: Context, gallery_name: str, new: Sequence[Accepted], vectors: Vectors
) -> None:
    """Add to `vectors` those that the gallery's model, and any that it is switching to, need."""
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        fresh = unstored(connection, gallery, new)
        model_ids = switches.models_needed(connection, gallery) if fresh else ()
    for model_id in model_ids:
        matcher = context.matcher(model_id)
        reduction_id = vectors.reduction_ids[model_id] = matcher.reduction_id
        if keys := [(reduction_id, at) for at in fresh if (reduction_id, at) not in vectors.rows]:
            crops = (new[at].crop.pixels() for _, at in keys)
            with stage("describe"):
                described = matcher.describe(crops, context.extractor)
            vectors.rows.update(zip(keys, described, strict=True))


def commit(
    connection: sa.Connection, gallery_name: str, new: Sequence[Accepted], vectors: Vectors
) -> Stored | None:
    """Lock the gallery, and write the images and their vectors in the caller's transaction.

    If the gallery needs a vector that `describe` did not compute, store nothing and return None.
    """
    gallery = lookup.gallery_to_change(connection, gallery_name)
    added = {}
    if fresh := unstored(connection, gallery, new):
        try:
            model_ids = switches.models_needed(connection, gallery)
            needed = {vectors.reduction_ids[model_id] for model_id in model_ids}
            rows = {each: [vectors.rows[each, at] for at in fresh] for each in needed}
        except KeyError:
            return None
        ids = images.add(connection, gallery, [new[at] for at in fresh])
        for reduction_id in needed:
            descriptors.add(connection, reduction_id, ids, np.stack(rows[reduction_id]))
        added = dict(zip(fresh, ids, strict=True))
    return Stored(connection, gallery, receipts_for(connection, gallery, new, added))


def _ids_by_key(
    connection: sa.Connection, gallery: Gallery, labels: Iterable[ImageLabels]
) -> dict[str, int]:
    keys = [each.upload_key for each in labels if each.upload_key]
    return images.by_keys(connection, gallery.id, keys) if keys else {}


def unstored(connection: sa.Connection, gallery: Gallery, new: Sequence[NewImage]) -> list[int]:
    """The positions of the images to store: those with no key, and the first with each new key."""
    known = _ids_by_key(connection, gallery, (image.labels for image in new))
    firsts: dict[str | int, int] = {}
    for place, image in enumerate(new):
        firsts.setdefault(image.labels.upload_key or place, place)
    return [place for key, place in firsts.items() if key not in known]


def receipts_for(
    connection: sa.Connection, gallery: Gallery, new: Sequence[Accepted], added: dict[int, int]
) -> list[Receipt]:
    """A receipt for each image. `added` maps positions to new ids. The rest were there."""
    known = _ids_by_key(connection, gallery, (image.labels for image in new))

    def receipt(place: int, image: Accepted) -> Receipt:
        image_id = added.get(place) or known[str(image.labels.upload_key)]
        existing = place not in added
        if existing and images.content(connection, image_id) != image.content:
            return Receipt(filename=image.filename, error=_KEY_TAKEN)
        return Receipt(
            filename=image.filename, id=str(image_id), existing=existing, warnings=image.warnings
        )

    return [receipt(place, image) for place, image in enumerate(new)]
