"""What each ingredient of the `default` preset adds to rank-1, by leaving it out.

    python -m benchmarks.ingredients viper.zip

The last column is the change against the whole preset, with its standard error over the splits.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import from_command_line, rank1
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.described import Described
from reidserve.matching.learning.fitting import mixtures
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset, preset
from reidserve.matching.ranking.ranker import Aggregation
from reidserve.progress import silent


def variants(matcher: Matcher, default: Preset) -> Iterator[tuple[str, Matcher]]:
    """The members are learned apart, so one can be left out without training again."""
    ranker = matcher.ranker
    weights, chosen = ranker.representations["all"], ranker.aggregation
    yield "nothing", matcher
    changed = {
        f"the {left_out} member": mixtures(
            default, {n: w for n, w in weights.items() if n != left_out}
        )
        for left_out in default.groups
    }
    fixed = {name: group.weight for name, group in default.groups.items()}
    for name, each in (
        changed | {"weights chosen on validation": mixtures(default, fixed)}
    ).items():
        yield name, matcher.with_ranker(replace(ranker, representations=each))
    for name, aggregation in {
        "DCIA": replace(chosen, dcia_weight=0),
        "Stuart": Aggregation(("all",), chosen.dcia_weight),
    }.items():
        yield name, matcher.with_ranker(replace(ranker, aggregation=aggregation))


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    default = preset("default", Sources())
    described = Described.of(dataset, default.descriptors, extractor, silent)
    rates = defaultdict(list)
    for split in map(described.split, range(splits)):
        matcher = described.train(split, default).matcher
        vectors = described.test_vectors(split, matcher)
        for name, variant in variants(matcher, default):
            rates[name].append(rank1(variant, *vectors))
    print("| Left out | Rank-1 | Change |")
    for name, each in rates.items():
        change = np.subtract(each, rates["nothing"])
        error = change.std() / np.sqrt(splits)
        print(f"| {name} | {np.mean(each):.1f} | {change.mean():+.1f} ± {error:.1f} |")


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
