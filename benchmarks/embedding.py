"""Rank-1 and mAP of each shipped network alone, by the cosine of its feature, on Market-1501.

python -m benchmarks.embedding market1501
"""

from benchmarks.common import from_command_line
from reidserve.arrays import Floats
from reidserve.datasets.labels import Labels
from reidserve.evaluation.metrics import figures_of, match_places
from reidserve.matching.ranking.ranker import best_first

NAMES = ("fusion", "adapted_embedding", "transformer-1/embedding", "fast-transformer-1/embedding")


def measure(probes: Floats, gallery: Floats, probing: Labels, enrolled: Labels) -> str:
    each = zip(probes @ gallery.T, probing.person, probing.camera, strict=True)
    figures = figures_of([match_places(best_first(row), enrolled, *who) for row, *who in each])
    return f"rank-1 {figures.cmc[0]:.1%}, mAP {figures.mean_average_precision:.1%}"


if __name__ == "__main__":
    with from_command_line(__doc__) as (dataset, extractor, _):
        if dataset.fixed_split is None:
            raise SystemExit("This needs a data set with a split of its own, such as Market-1501.")
        sides = dataset.fixed_split.probes, dataset.fixed_split.gallery
        for name in NAMES:
            features = (
                extractor.extract((dataset.crops[i] for i in side), len(side), [name])[name]
                for side in sides
            )
            print(name, measure(*features, *map(dataset.labels.select, sides)), flush=True)
