"""Whether a new model is clearly worse than another one, on people whom neither has seen."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from reidserve.arrays import Floats, Halves, Ints, Pixels
from reidserve.cues.extractor import Extractor
from reidserve.cues.fingerprints import fingerprints, seen_by_networks
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.evaluation.ranking import rank_gallery
from reidserve.halves import narrow
from reidserve.matching.learning.pairs import Separation, find_pairs
from reidserve.matching.learning.sample import reduce_rows, training_images
from reidserve.matching.learning.shares import gain
from reidserve.matching.learning.training import Trained
from reidserve.matching.learning.validation import MOST_HELD_OUT
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.similarity import flat
from reidserve.progress import Progress, silent

CONFIDENCE = 0.975
"""A loss is clear at this one-sided level, which is about two standard errors."""

NEAR_CHANCE = 0.35
"""True matches that stand this far down the list on average are hardly found. Chance is 0.5."""


@dataclass(frozen=True)
class Describer:
    """Describes images of the data set that `new` was trained on, reusing that work if it can."""

    dataset: Dataset
    new: Trained
    extractor: Extractor
    progress: Progress = silent

    def vectors(self, matcher: Matcher, images: Ints) -> Halves:
        """The vectors, (images, dimension), that a model would store for these image numbers."""
        sample = self.new.sample
        if (
            sample
            and matcher.tuned is self.new.matcher.tuned
            and matcher.reduction.descriptors <= set(sample.features)
            and np.isin(images, sample.images).all()
        ):
            rows = np.searchsorted(sample.images, images)
            return narrow(flat(reduce_rows(matcher.reduction, sample.features, rows)))
        return matcher.describe(map(self._crop, images.tolist()), self.extractor)

    def thumbnails(self, images: Ints) -> Floats:
        crops = map(self._crop, images.tolist())
        return self.extractor.extract(crops, len(images), {"thumbnail"})["thumbnail"]

    def _crop(self, image: int) -> Pixels:
        self.progress("checking the model", 0)
        return self.dataset.crops[image]


@dataclass(frozen=True)
class Ranks:
    """Where true matches stand under two models, from 0. Each person probes in both directions."""

    new: Ints
    other: Ints
    by_trial: bool

    @property
    def people(self) -> int:
        return len(self.new) // 2

    @property
    def rank1(self) -> tuple[float, float]:
        """The rank-1 rates of the new model and of the other, as shares of 1."""
        return float(np.mean(self.new == 0)), float(np.mean(self.other == 0))

    @property
    def gain(self) -> float:
        """The new model's gain in mean precision."""
        return gain(self.new, self.other)[0]

    @property
    def clearly_worse(self) -> bool:
        mean, error = gain(self.new, self.other)
        return bool(mean < -scipy.stats.t.ppf(CONFIDENCE, self.people - 1) * error)

    @property
    def cmc(self) -> list[float]:
        """The share of matches that the new model finds by each rank."""
        return [float(np.mean(self.new <= place)) for place in range(self.people)]


def compare(describer: Describer, other: Trained, labels: Labels, fewest: int) -> Ranks | None:
    """Rank the people of `labels` whom neither the describer's new model nor `other` has seen.

    Where the new model has seen too many, its trial model stands in. Gives None with fewer than
    `fewest` people, and where both models are near chance, as they are if these labels are wrong.
    """
    new = describer.new
    for contender in filter(None, (new, new.trial)):
        pairs = _unseen_pairs(describer, labels, (contender, other))
        if pairs.shape[1] >= fewest:
            places = [_places(describer, each.matcher, pairs) for each in (contender, other)]
            if min(each.mean() for each in places) < NEAR_CHANCE * (pairs.shape[1] - 1):
                return Ranks(places[0], places[1], by_trial=contender is not new)
    return None


def rank1_among(size: int, cmc: list[float], people: int) -> float:
    """The rank-1 to expect among `size` people, from the start of a CMC curve among more."""
    found = np.interp(range(people + 1), [*range(len(cmc) + 1), people + 1e-9], [0, *cmc, 1])
    none_ahead = scipy.stats.hypergeom.pmf(0, people - 1, np.arange(people), size - 1)
    return float(np.diff(found) @ none_ahead)


def _unseen_pairs(describer: Describer, labels: Labels, models: tuple[Trained, ...]) -> Ints:
    """One pair of images, (2, people), of each person whom no model knows by label or by image."""
    known = np.isin(labels.person, np.concatenate([model.people for model in models]))
    sample = training_images(replace(labels, person=np.where(known, UNKNOWN, labels.person)))
    if not len(sample):
        return np.empty((2, 0), np.int64)
    images = np.flatnonzero(np.isin(labels.person, labels.person[sample]))
    thumbnails = describer.thumbnails(images)
    seen = seen_by_networks(thumbnails) | np.isin(
        fingerprints(thumbnails), np.concatenate([model.fingerprints for model in models])
    )
    pairs = find_pairs(labels.select(sample), thumbnails[np.isin(images, sample)]).one_each()
    usable = ~np.isin(pairs.person, labels.person[images[seen]])
    usable &= pairs.separation < Separation.NONE
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    chosen = np.sort(chosen[np.argsort(pairs.separation[chosen], kind="stable")][:MOST_HELD_OUT])
    return np.stack([sample[pairs.left[chosen]], sample[pairs.right[chosen]]])


def _places(describer: Describer, matcher: Matcher, pairs: Ints) -> Ints:
    """Where each true match stands, with either side of (2, people) image numbers probing."""
    left, right = (describer.vectors(matcher, side) for side in pairs)
    orders = np.array([list(rank_gallery(matcher, *way)) for way in ((left, right), (right, left))])
    return np.asarray(np.argmax(orders == np.arange(len(left))[:, None], axis=2).ravel())
