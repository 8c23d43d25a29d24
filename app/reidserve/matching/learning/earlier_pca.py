"""Whether a new model may keep an earlier model's PCA, and with it a gallery's stored vectors."""

from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.matching.learning.pairs import Pairs
from reidserve.matching.learning.sample import Sample, reduce_rows
from reidserve.matching.ranking.similarity import flat
from reidserve.matching.reduction import Reduction

LEAST_SHARE = 0.8
"""A kept PCA was fitted on this share of the images, and of the people, that a new one would be."""

MOST_DRIFT = 0.1
"""Images with a greater `drift` are unlike the PCA's.

Under a PCA of VIPeR, more of VIPeR drifts by 0.02 at most, and PRID450s by 0.3.
"""


@dataclass(frozen=True)
class EarlierPca:
    """A reduction whose every training image is among the labelled images of the new training."""

    reduction: Reduction
    images: Ints
    """Those images' numbers in the new data set, which lists its oldest images first."""

    def rows_in(self, sample: Sample) -> Ints:
        """The rows of the sample that hold the PCA's images."""
        return np.flatnonzero(np.isin(sample.images, self.images))

    def covers(self, sample: Sample, wanted: Ints, pairs: Pairs) -> bool:
        """Whether it saw most of the rows that a new PCA would, and most people of the pairs."""
        lacking = np.setdiff1d(wanted, self.rows_in(sample))
        people = np.isin(np.unique(pairs.person), pairs.person[pairs.avoid(lacking)])
        images = ~np.isin(wanted, lacking)
        return bool(min(images.mean(), people.mean()) >= LEAST_SHARE)

    def resembles(self, sample: Sample, blocks: int) -> bool:
        """Whether the sample's other images are like its own, in the first `blocks` blocks."""
        rows = np.flatnonzero(~np.isin(sample.images, self.images))
        vectors = reduce_rows(self.reduction, sample.features, rows)[:, :blocks]
        labels = sample.labels.select(rows)
        # A few unlike images would be lost among many others, so likely ones are tested apart.
        groups = (
            np.ones(len(rows), bool),
            sample.images[rows] > self.images.max(),
            ~np.isin(labels.camera, sample.labels.camera[self.rows_in(sample)]),
        )
        return all(drift(vectors[each], labels.person[each]) <= MOST_DRIFT for each in groups)


def drift(vectors: Floats, people: Ints) -> float:
    """The mean cosine between different people's vectors, (images, blocks, components).

    PCA centres the images that it is fitted on, so this is near 0 for images like those.
    """
    strangers = people[:, None] != people
    cosines = flat(vectors) @ flat(vectors).T
    return float(cosines.sum(where=strangers) / max(1, strangers.sum()) / vectors.shape[1])
