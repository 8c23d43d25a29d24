"""Rank-1 with one or all of each person's images, as probe shots and in the gallery.

    python -m benchmarks.shots CUHK01

The first camera probes the second. A person's rank is that of their best gallery image, as with
`group_by=identity`.
"""

from collections import defaultdict

import numpy as np

from benchmarks.common import from_command_line
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import select
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.described import Described
from reidserve.matching.presets import preset
from reidserve.progress import silent


def measure(dataset: Dataset, extractor: Extractor, splits: int) -> None:
    default = preset("default", Sources())
    described = Described.of(dataset, default.descriptors, extractor, silent)
    person, camera = described.labels.person, described.labels.camera
    rates = defaultdict(list)
    for split in map(described.split, range(splits)):
        matcher = described.train(split, default).matcher
        tested = np.flatnonzero(np.isin(person, person[split.probes]))
        vectors = np.zeros((len(person), matcher.dimension), np.float16)
        vectors[tested] = matcher.reduce(select(described.features, tested))
        probing = camera == camera[split.probes[0]]
        for enrolled, gallery in (("one", split.gallery), ("all", tested[~probing[tested]])):
            bound = matcher.ranker.bind(matcher.blocks(vectors[gallery]))
            for probe in split.probes:
                for shots, own in (("one", [probe]), ("all", probing & (person == person[probe]))):
                    first = gallery[bound.rank(matcher.probe(vectors[own])).order[0]]
                    rates[shots, enrolled].append(person[first] == person[probe])
    print("| Probe shots | Gallery images | Rank-1 |")
    for (shots, enrolled), found in rates.items():
        print(f"| {shots} | {enrolled} | {np.mean(found):.1%} |")


if __name__ == "__main__":
    with from_command_line(__doc__) as given:
        measure(*given)
