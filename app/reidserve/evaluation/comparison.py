"""Whether a new model is clearly worse than the current one, on people whom neither has seen."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from reidserve.arrays import Ints
from reidserve.cues.extractor import Extractor
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN
from reidserve.errors import TooFewLabelsError
from reidserve.evaluation.ranking import rank_gallery
from reidserve.matching.matcher import Matcher
from reidserve.matching.training import Trained, describe_sample, divide, training_images
from reidserve.matching.validation import gain
from reidserve.progress import Progress, silent, within

CLEARLY = 2.0
"""A loss is clear when it is this many times its standard error."""


class Comparison(BaseModel):
    """Two models on the same held-out people, each of whom probes the others."""

    people: int
    rank1_new: float
    rank1_current: float
    clearly_worse: bool
    by_trial: bool = Field(
        description="The new model had seen the gallery's people, so its trial model stood in."
    )


def compare(
    new: Trained,
    current: Trained,
    dataset: Dataset,
    extractor: Extractor,
    progress: Progress = silent,
) -> Comparison | None:
    """Compare on a gallery's labelled images, or give None if too few of its people are unseen."""
    for contender in filter(None, (new, new.trial)):
        seen = np.isin(dataset.labels.person, np.union1d(contender.people, current.people))
        labels = replace(dataset.labels, person=np.where(seen, UNKNOWN, dataset.labels.person))
        unseen = replace(dataset, labels=labels)
        try:
            features, sampled = describe_sample(
                unseen, frozenset({"thumbnail"}), extractor, within(progress, 0, 0)
            )
            _, held = divide(features["thumbnail"], sampled, share=1)
        except TooFewLabelsError:
            continue
        if held is None:
            continue
        pairs = held.one_each()
        images = training_images(labels)[np.stack([pairs.left, pairs.right])]
        places = []
        for done, matcher in enumerate((contender.matcher, current.matcher)):
            progress("comparing models", done / 2)
            places.append(_places(matcher, dataset, images, extractor))
        mean, error = gain(*places)
        return Comparison(
            people=len(pairs),
            rank1_new=float(np.mean(places[0] == 0)),
            rank1_current=float(np.mean(places[1] == 0)),
            clearly_worse=mean < -CLEARLY * error,
            by_trial=contender is not new,
        )
    return None


def _places(matcher: Matcher, dataset: Dataset, pairs: Ints, extractor: Extractor) -> Ints:
    """Where each true match stands, with either side of (2, people) image numbers probing."""
    left, right = (
        matcher.describe((dataset.crops[image] for image in side.tolist()), extractor)
        for side in pairs
    )
    orders = np.array([list(rank_gallery(matcher, *way)) for way in ((left, right), (right, left))])
    return np.asarray(np.argmax(orders == np.arange(len(left))[:, None], axis=2).ravel())
