"""Whether a gallery should move to a model that has just been trained."""

from contextlib import suppress

import numpy as np
from pydantic import BaseModel, Field

from reidserve.errors import IncompatibleModelError, WeightsUnavailableError
from reidserve.evaluation.comparison import Comparison, compare
from reidserve.matching.training import Trained
from reidserve.progress import Progress
from reidserve.service.context import Context
from reidserve.service.labelled import ImageGoneError, Labelled
from reidserve.storage import models
from reidserve.storage.galleries import Gallery


class Activation(BaseModel):
    """What a training job decided for one gallery."""

    gallery: str
    switches: bool
    reason: str
    comparison: Comparison | None = Field(None, description="With the gallery's current model.")


def judge(
    context: Context,
    gallery: Gallery,
    new: Trained,
    read: Labelled,
    force: bool,
    progress: Progress,
) -> Activation:
    """Switch, unless the new model is clearly worse on the gallery's unseen people."""

    def switch(reason: str, comparison: Comparison | None = None) -> Activation:
        return Activation(gallery=gallery.name, switches=True, reason=reason, comparison=comparison)

    with context.database.reading() as connection:
        model = models.by_id(connection, gallery.model_id)
        seen = models.identity_ids(connection, gallery.model_id)
    if model and model.imported:
        return switch("Not compared: it is not known whom the imported current model has seen.")
    people = np.array([p for p, ids in read.identity_ids.items() if ids & seen], np.int64)
    try:
        current = Trained(context.matcher(gallery.model_id), people)
        while True:
            with suppress(ImageGoneError):
                dataset = read.of([gallery.id])
                comparison = compare(new, current, dataset, context.extractor, progress)
                break
    except (IncompatibleModelError, WeightsUnavailableError):
        return switch("Not compared: the current model cannot run here.")
    if comparison is None:
        return switch("Not compared: the gallery has too few people whom neither model has seen.")
    figures = (
        f"rank-1 {comparison.rank1_new:.0%} against {comparison.rank1_current:.0%} for "
        f"{gallery.model_id}, on {comparison.people} people whom neither has seen"
    )
    if not comparison.clearly_worse:
        return switch(f"Not clearly worse: {figures}.", comparison)
    if force:
        return switch(f"Forced, though clearly worse: {figures}.", comparison)
    reason = f"Clearly worse: {figures}. Check the labels, or switch to the new model yourself."
    return Activation(gallery=gallery.name, switches=False, reason=reason, comparison=comparison)
