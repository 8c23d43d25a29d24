"""Running a model once, so that no request waits for it to load and a broken one is found early."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Pixels
from reidserve.datasets.synthetic import draw_person
from reidserve.matching.matcher import Matcher
from reidserve.service.context import Context


def drawn_probe() -> Pixels:
    """A probe for searches that are run only to exercise the code."""
    return draw_person(0, 0)


def load_model(context: Context, model_id: str) -> None:
    """Use a model once, which loads all that it needs, or raises why it cannot serve."""
    run_every_part(context, context.matcher(model_id))


def run_every_part(context: Context, matcher: Matcher) -> list[NDArray[Any]]:
    """Run every part of a model, and return what each gives."""
    shots = matcher.describe([drawn_probe()], context.extractor)
    scores = matcher.rank(shots, np.repeat(shots, 2, axis=0)).scores
    return [shots, scores, matcher.index_vectors(shots) @ matcher.index_query(shots)]
