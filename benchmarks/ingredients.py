"""What each ingredient of the `default` preset gains, by leaving it out.

    python -m benchmarks.ingredients viper.zip
    python -m benchmarks.ingredients market1501

A gain is in points, with its standard error: over the splits, or over the probes' people where
there is one split. Each split's line shows the shares that validation chose.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import from_command_line
from reidserve.arrays import Doubles
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.run import Trial, trials, without_post_ranking
from reidserve.matching.learning.fitting import mixtures
from reidserve.matching.learning.shares import average_precision, first_choice
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset, preset
from reidserve.progress import silent


def variants(matcher: Matcher, default: Preset) -> Iterator[tuple[str, Matcher, Matcher]]:
    """Each ingredient's name, and the model with and without it. None needs training again."""
    ranker, first = matcher.ranker, first_choice(default)
    chosen, weights = ranker.aggregation, ranker.representations[first.representations[0]]
    neither = replace(chosen, representations=first.representations, dcia_weight=0, stuart_weight=0)
    for name, without in {
        "Context": replace(chosen, context_weight=0),
        "DCIA": replace(chosen, dcia_weight=0),
        "Stuart": replace(neither, dcia_weight=chosen.dcia_weight),
        "DCIA and Stuart": neither,
    }.items():
        yield name, matcher, matcher if without == chosen else matcher.with_aggregation(without)
    plain = without_post_ranking(matcher.with_aggregation(neither))
    yield "All post-ranking", matcher, plain
    changed = {
        f"The {left_out} member": {name: w for name, w in weights.items() if name != left_out}
        for left_out in default.groups
    }
    changed["Weights chosen on validation"] = {n: each.weight for n, each in default.groups.items()}
    for name, each in changed.items():
        mixed = replace(plain.ranker, representations=mixtures(default, each))
        yield f"{name}, before post-ranking", plain, plain.with_ranker(mixed)


def by_person(trial: Trial, matcher: Matcher) -> Doubles:
    """Rank-1 and mean average precision in percent, (people, 2), scaled so that their mean is
    that over the probes."""
    found = defaultdict(list)
    for person, places in zip(
        trial.probe_labels.person, trial.places(matcher, silent), strict=True
    ):
        if len(places):
            found[person].append((places[0] == 0, average_precision(places)))
    sums = np.array([np.sum(each, axis=0) for each in found.values()])
    return np.asarray(100 * sums * len(found) / sum(map(len, found.values())))


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    default = preset("default", Sources())
    gains, served = defaultdict(list), []
    for trial, _ in trials(dataset, default, extractor, splits):
        print(trial.matcher.ranker.aggregation, flush=True)
        compared = list(variants(trial.matcher, default))
        models = {id(model): model for _, *both in compared for model in both}
        results = {key: by_person(trial, model) for key, model in models.items()}
        served.append(results[id(trial.matcher)].mean(axis=0))
        for name, whole, without in compared:
            gains[name].append(results[id(whole)] - results[id(without)])
    (rank1, mean_ap), spread = np.mean(served, axis=0), np.std(served, axis=0)[0]
    print(f"As served: rank-1 {rank1:.1f} ± {spread:.1f}, mAP {mean_ap:.1f}")
    print("| Ingredient | Rank-1 gain | mAP gain |")
    for name, each in gains.items():
        units = np.array([split.mean(axis=0) for split in each]) if len(each) > 1 else each[0]
        errors = units.std(axis=0, ddof=1) / np.sqrt(len(units))
        cells = (f"{m:+.1f} ± {e:.1f}" for m, e in zip(units.mean(axis=0), errors, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
