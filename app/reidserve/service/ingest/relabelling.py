"""Comparing an import's labels with those of images that are stored already."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from reidserve.datasets.importing.label_parsing import LABELS, NAMES
from reidserve.datasets.records import ImageLabels, tidy
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.storage.galleries import images
from reidserve.storage.galleries import labels as stored_labels
from reidserve.storage.galleries.galleries import Gallery


def compare(
    context: Context,
    gallery_name: str,
    given: Sequence[ImageLabels],
    fields: Collection[str],
    relabel: bool,
) -> dict[str, ImageLabels]:
    """Run `differing` on a named gallery, in a transaction of its own."""
    for labels in given:
        limits.check_metadata(context.settings, labels.metadata)
    find = lookup.gallery_to_change if relabel else lookup.gallery
    with context.database.writing() if relabel else context.database.reading() as connection:
        return differing(connection, find(connection, gallery_name), given, fields, relabel)


def differing(
    connection: sa.Connection,
    gallery: Gallery,
    given: Sequence[ImageLabels],
    fields: Collection[str],
    relabel: bool = False,
) -> dict[str, ImageLabels]:
    """By upload key, the stored labels of the images that differ in any of `fields`.

    With `relabel`, those images take the given values, and the answer holds their former labels.
    """
    wanted = {labels.upload_key: labels for labels in given if labels.upload_key}
    ids = images.by_keys(connection, gallery.id, list(wanted)) if wanted else {}
    stored = images.by_ids(connection, list(ids.values())).values() if ids else ()
    named = {(each.track, wanted[str(each.upload_key)].identity) for each in stored if each.track}
    found = {}
    for image in stored:
        key = str(image.upload_key)
        changes = {
            field: value
            for field in fields
            if (value := getattr(wanted[key], field)) != getattr(image, field)
        }
        if wanted[key].identity is None and (image.track, image.identity) in named:
            changes.pop("identity", None)  # It has the name that another row gives its track.
        if changes:
            found[key] = _labels_of(image)
            if relabel:
                # Relabelling an earlier image may have changed this one's track or name.
                present = images.by_ids(connection, [image.id])[image.id]
                stored_labels.relabel(connection, gallery, present, changes)
    return found


def _labels_of(image: ImageLabels) -> ImageLabels:
    """An image's labels with tidied names. Older data may hold blank names, which become None."""
    values = {label: getattr(image, label) for label in LABELS}
    for label in NAMES:
        values[label] = tidy(values[label] or "") or None
    return ImageLabels(**values)
