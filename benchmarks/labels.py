"""Rank-1 of the `default` preset against the number of labelled people.

    python -m benchmarks.labels viper.zip > docs/labels.svg

Each split trains on the first few of its training people, and tests on its whole test half. No
people means the generic model. The figures go to standard error, and their plot to standard output.
"""

import sys
from dataclasses import replace
from itertools import chain

import numpy as np

from benchmarks.common import from_command_line, rank1
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.described import Described
from reidserve.evaluation.plots import panels, svg
from reidserve.matching.builtin import BUILTIN, GENERIC
from reidserve.matching.presets import preset
from reidserve.progress import silent

COUNTS = (5, 10, 20, 50, 100, 150, 200)


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    default, generic = preset("default", Sources()), BUILTIN[GENERIC]()
    described = Described.of(dataset, default.descriptors, extractor, silent)
    rates = []
    for seed in range(splits):
        split = described.split(seed)
        person = described.labels.person[split.train]
        people = np.random.default_rng(seed).permutation(np.unique(person))
        counts = [*(count for count in COUNTS if count < len(people)), len(people)]
        few = (replace(split, train=split.train[np.isin(person, people[:n])]) for n in counts)
        matchers = chain([generic], (described.train(each, default).matcher for each in few))
        rates.append([rank1(each, *described.test_vectors(split, each)) for each in matchers])
    means, spreads = np.mean(rates, axis=0), np.std(rates, axis=0)
    least = (np.array(rates) - np.array(rates)[:, :1]).min(axis=0)
    for row in zip([0, *counts], means, spreads, least, strict=True):
        print(
            "{} people: {:.1f} ± {:.1f}, at worst {:+.1f} on day one".format(*row), file=sys.stderr
        )

    figure, (chart,) = panels(1)
    chart.errorbar([0, *counts], means, spreads, marker="o", markersize=4, capsize=2)
    chart.axhline(means[0], color="grey", linestyle=":", label="Day one")
    chart.set(xlabel="Labelled people", ylabel=f"Rank-1 on {dataset.name} (%)")
    chart.legend(frameon=False, loc="center right")
    print(svg(figure), end="")


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
