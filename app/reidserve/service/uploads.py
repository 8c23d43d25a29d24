"""Adding images to a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass

from reidserve.arrays import Halves
from reidserve.errors import BadImageError
from reidserve.imaging.decode import decode
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.describing import describe_files
from reidserve.service.limits import IncomingFile
from reidserve.storage import descriptors, galleries, images
from reidserve.storage.images import ImageLabels, NewImage


@dataclass(frozen=True)
class Receipt:
    """What became of one file: it has an id or an error."""

    filename: str
    id: int | None = None
    error: str | None = None


def upload(
    context: Context, gallery_name: str, files: Sequence[tuple[IncomingFile, ImageLabels]]
) -> list[Receipt]:
    """Store the usable files in one transaction, after which they are durable and searchable.

    A bad file spoils only its own receipt. A file past a limit refuses the whole request.
    """
    with context.database.reading() as connection:
        model_ids = galleries.models_needed(connection, lookup.gallery(connection, gallery_name))

    usable: dict[int, NewImage] = {}
    errors: dict[int, str] = {}
    for place, (file, labels) in enumerate(files):
        limits.check_metadata(context.settings, labels.metadata)
        try:
            content, media_type = limits.read_image(context.settings, file)
            # Only decoding shows a file to be whole. The pixels are not kept, since a request's
            # worth of them can be a hundred times the size of its files.
            decode(content, context.settings.max_image_pixels)
        except BadImageError as error:
            errors[place] = str(error)
        else:
            usable[place] = NewImage(file.name, media_type, content, labels)

    stored = _store(context, gallery_name, list(usable.values()), model_ids) if usable else []
    ids = dict(zip(usable, stored, strict=True))
    return [
        Receipt(file.name, ids.get(place), errors.get(place))
        for place, (file, _) in enumerate(files)
    ]


def _store(
    context: Context, gallery_name: str, new: Sequence[NewImage], model_ids: set[str]
) -> list[int]:
    """Describe and store images, describing them again if a switch has begun in between."""
    contents = [image.content for image in new]
    vectors: dict[str, Halves] = {}
    while True:
        for model_id in model_ids:
            matcher = context.matcher(model_id)
            if matcher.reduction_id not in vectors:
                vectors[matcher.reduction_id] = describe_files(context, matcher, contents)
        with context.database.writing() as connection:
            gallery = lookup.gallery_to_change(connection, gallery_name)
            needed = galleries.models_needed(connection, gallery)
            if needed <= model_ids:
                ids = images.add(connection, gallery, new)
                for reduction_id, described in vectors.items():
                    descriptors.add(connection, reduction_id, ids, described)
                return ids
        model_ids = needed
