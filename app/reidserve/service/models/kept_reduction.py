"""Finding the reduction that a retrain could keep, so that a gallery is not described again.

A reduction carries what it learned from its images. So it is offered only while every one of them
is still a labelled image of the new training's galleries: erasing a person, or deleting one of
those images, makes the next training fit a new one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reidserve.arrays import Ints
from reidserve.datasets.labels import UNKNOWN
from reidserve.errors import IncompatibleModelError, WeightsUnavailableError
from reidserve.matching.learning.earlier_pca import EarlierPca
from reidserve.matching.saving import SavedModel
from reidserve.service.context import Context
from reidserve.service.models.labelled import ImageGoneError, Labelled
from reidserve.storage.galleries import galleries
from reidserve.storage.models import models

_PCA_IMAGE_IDS = "pca_image_ids"


def with_pca_images(saved: SavedModel, image_ids: Ints) -> SavedModel:
    """Note in a model's settings which stored images its PCA was fitted on."""
    return replace(saved, settings=saved.settings | {_PCA_IMAGE_IDS: image_ids.tolist()})


def earlier_pca(
    context: Context, read: Labelled, sources: Sequence[int], targets: Sequence[int]
) -> EarlierPca | None:
    """The PCA of the largest of `targets` whose PCA has learned only from `sources` as they are."""
    labels = read.of(sources).labels
    for model_id, image_ids in _pca_images(context, targets).items():
        images = np.flatnonzero(np.isin(read.image_ids, image_ids) & (labels.person != UNKNOWN))
        if len(images) == len(image_ids):
            with suppress(ImageGoneError, IncompatibleModelError, WeightsUnavailableError):
                for image in images.tolist():
                    read.files.read(image)  # Once copied, it outlasts a deletion.
                return EarlierPca(context.matcher(model_id).reduction, images)
    return None


def _pca_images(context: Context, gallery_ids: Sequence[int]) -> dict[str, list[int]]:
    """The ids of the PCA's images, for each gallery's model that notes them, the largest first."""
    found = {}
    with context.database.reading() as connection:
        present = filter(None, (galleries.by_id(connection, each) for each in gallery_ids))
        for gallery in sorted(present, key=lambda each: -each.image_count):
            saved = models.files(connection, gallery.model_id)
            # An imported model's ids are those of another server's images.
            is_local = not gallery.model_id.startswith(models.IMPORTED)
            if saved and is_local and _PCA_IMAGE_IDS in saved.settings:
                found[gallery.model_id] = saved.settings[_PCA_IMAGE_IDS]
    return found
