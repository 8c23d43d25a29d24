"""What a search would decide, from scores that were worked out beforehand."""

import numpy as np

from reidserve.arrays import Doubles, Halves, Ints
from reidserve.matching.calibration import Rivals
from reidserve.matching.matcher import Matcher
from reidserve.service.search.decisions import Verdict, decide

SAMPLED_PEOPLE = 48


def poorness(matcher: Matcher, probes: Halves) -> Doubles:
    """How surely each probe is a poor crop. It is 0 for a model that cannot tell."""
    compensation, shots = matcher.ranker.compensation, matcher.blocks(probes)[:, None]
    return np.array([compensation.poorness(each) if compensation else 0 for each in shots])


def best_verdicts(
    matcher: Matcher, scores: Doubles, poor: Doubles, people: Ints, rate: float, named: bool
) -> list[Verdict]:
    """For each probe's best score, of (probes, gallery). `people` is each gallery image's."""
    calibration = matcher.calibration
    assert calibration
    _, firsts, counts = np.unique(people, return_index=True, return_counts=True)
    size, sampled = len(firsts), min(len(firsts), SAMPLED_PEOPLE)
    best = np.maximum.reduceat(scores[:, np.argsort(people)], np.cumsum(counts) - counts, axis=1)
    samples = scores[:, np.sort(firsts)[np.arange(sampled) * size // sampled]]
    images = int(np.minimum(counts, np.quantile(counts, 0.9, method="lower")).sum())
    verdicts = []
    for own, sample, surely in zip(best, samples, poor, strict=True):
        rivals = Rivals(own, np.full(size, named), sample, surely)
        excess = calibration.excess(rivals, size, images) if matcher.ranker.compensation else 0
        top = own.max(keepdims=True)
        verdicts.append(decide(calibration, top, rate, people=size, images=images, excess=excess))
    return verdicts
