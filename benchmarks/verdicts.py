"""What a search would decide, from scores that were worked out beforehand."""

import numpy as np

from reidserve.arrays import Doubles, Ints
from reidserve.matching.calibration import Calibration
from reidserve.service.search.decisions import Verdict, decide
from reidserve.storage.index.label_columns import SAMPLED_PEOPLE


def best_verdict(
    calibration: Calibration | None, scores: Doubles, people: Ints, rate: float, named: bool = True
) -> Verdict:
    """For the best of one probe's scores. `people` says whom each gallery image shows."""
    assert calibration
    _, firsts, codes = np.unique(people, return_index=True, return_inverse=True)
    best = np.full(len(firsts), -np.inf)
    np.maximum.at(best, codes, scores)
    sampled = min(len(firsts), SAMPLED_PEOPLE)
    sample = scores[np.sort(firsts)[np.arange(sampled) * len(firsts) // sampled]]
    counts = np.bincount(codes)
    images = int(np.minimum(counts, np.quantile(counts, 0.9, method="lower")).sum())
    excess = calibration.excess(best if named else best[:0], sample, len(best), images)
    top = scores.max(keepdims=True)
    return decide(calibration, top, rate, people=len(best), images=images, excess=excess)
