"""A data set whose images are described once, to be split many times."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from reidserve.arrays import Halves
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import select
from reidserve.datasets.dataset import Dataset
from reidserve.errors import TooFewLabelsError
from reidserve.evaluation.protocol import Split, random_split
from reidserve.matching.learning.pairs import Pairs, find_pairs, sample_images
from reidserve.matching.learning.sample import MOST_IMAGES, Sample, describe, training_images
from reidserve.matching.learning.training import Trained, train_on_sample
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset
from reidserve.progress import Progress, silent


@dataclass(frozen=True)
class Described(Sample):
    """The raw descriptors of a bounded sample: as many images as two trainings would read."""

    pairs: Pairs

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        descriptors: Collection[str],
        extractor: Extractor,
        progress: Progress,
    ) -> Self:
        images = sample_images(dataset.labels, 2 * MOST_IMAGES)
        if not len(images):
            raise TooFewLabelsError("Nobody has two images. Label two or more of each person.")
        features = describe(dataset, images, {"thumbnail", *descriptors}, extractor, progress)
        labels = dataset.labels.select(images)
        return cls(images, features, labels, find_pairs(labels, features["thumbnail"]))

    def split(self, seed: int) -> Split:
        return random_split(self.labels, self.pairs, seed)

    def train(self, split: Split, preset: Preset, progress: Progress = silent) -> Trained:
        """Train as the service does, on nothing but the split's training images."""
        rows = split.train[training_images(self.labels.select(split.train))]
        features = select({name: self.features[name] for name in preset.descriptors}, rows)
        sample = Sample(self.images[rows], features, self.labels.select(rows))
        return train_on_sample(sample, preset, progress)

    def test_vectors(self, split: Split, matcher: Matcher) -> tuple[Halves, Halves]:
        """The split's probes and gallery, as the service would store them."""
        used = {name: self.features[name] for name in matcher.reduction.descriptors}
        probes, gallery = (select(used, rows) for rows in (split.probes, split.gallery))
        return matcher.reduce(probes), matcher.reduce(gallery)
