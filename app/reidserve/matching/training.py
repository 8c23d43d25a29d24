"""From labelled crops to a validated model."""

from dataclasses import dataclass, replace

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import Features, select
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.fitting import fit_ranker
from reidserve.matching.matcher import Matcher
from reidserve.matching.pairs import Pairs, Separation, find_pairs, sample_images
from reidserve.matching.prefilter import Prefilter
from reidserve.matching.presets import Preset
from reidserve.matching.ranker import Ranker
from reidserve.matching.reduction import Reduction
from reidserve.matching.validation import Validation, hold_out, validate
from reidserve.progress import Progress, silent, within

FEWEST_PEOPLE = 4
MOST_IMAGES = 3000
MOST_PCA_IMAGES = 1200
MOST_PAIRS = 1500
"""These bound the time and memory of training, however many labels there are."""


@dataclass(frozen=True)
class Trained:
    """A model and how it came about."""

    matcher: Matcher
    people: Ints
    """Everyone whose images it was fitted on."""
    validation: Validation | None
    """None where no honest validation was possible."""


def training_images(labels: Labels) -> Ints:
    """The images that training reads."""
    return sample_images(labels, MOST_IMAGES)


def train(
    dataset: Dataset, preset: Preset, extractor: Extractor, progress: Progress = silent
) -> Trained:
    """Describe a bounded sample of the labelled images, and train on it."""
    images = training_images(dataset.labels)
    labels = dataset.labels.select(images)
    _require_people(labels.person)
    crops = (dataset.crops[image] for image in images.tolist())
    features = extractor.extract(crops, len(images), preset.descriptors, within(progress, 0, 0.5))
    return train_on_features(features, labels, preset, within(progress, 0.5, 1))


def train_on_features(
    features: Features, labels: Labels, preset: Preset, progress: Progress = silent
) -> Trained:
    """Choose the aggregation with a trial model and held-out people, then train on everyone."""
    pairs = find_pairs(labels, features["thumbnail"])
    _require_people(pairs.person)
    held_out = hold_out(pairs, preset.validation_share) if preset.validation_share else None
    aggregation, validation, weight = None, None, preset.dcia_weights[0]
    if held_out is not None:
        rest = pairs.select(~np.isin(pairs.person, held_out.person))
        most = max(preset.dcia_weights)
        _, trial, vectors = _fit(features, rest, preset, most, within(progress, 0, 0.35))
        progress("validating", 0.35)
        separation = Separation(held_out.separation.max())
        aggregation, validation = validate(
            trial, vectors[held_out.left], vectors[held_out.right], separation, preset.dcia_weights
        )
        weight = aggregation.dcia_weight
    reduction, ranker, vectors = _fit(features, pairs, preset, weight, within(progress, 0.4, 1))
    ranker = replace(ranker, aggregation=aggregation or ranker.aggregation)
    prefilter = Prefilter.fit(ranker.mean_similarity(reduction.shape), vectors[_spread(pairs)])
    return Trained(Matcher(reduction, ranker, prefilter), np.unique(pairs.person), validation)


def _require_people(people: Ints) -> None:
    found = len(np.unique(people))
    if found < FEWEST_PEOPLE:
        raise TooFewLabelsError(
            f"Training needs at least {FEWEST_PEOPLE} people who each have two images that are "
            f"not near-duplicates, and found {found}. Label more people, best with images from "
            "two cameras; a few hundred people give good results."
        )


def _spread(pairs: Pairs) -> Ints:
    """The images of the first pairs, as many as PCA takes."""
    images = np.column_stack([pairs.left, pairs.right]).ravel()
    firsts = np.sort(np.unique(images, return_index=True)[1])
    return np.sort(images[firsts[:MOST_PCA_IMAGES]])


def _fit(
    features: Features, pairs: Pairs, preset: Preset, dcia_weight: float, progress: Progress
) -> tuple[Reduction, Ranker, Floats]:
    """A model of these pairs alone, and its vectors for all the images."""
    progress("reducing descriptors", 0)
    wanted = max(preset.pairs, len(np.unique(pairs.person)))
    used = pairs.select(np.arange(min(len(pairs), wanted, MOST_PAIRS)))
    reduction = Reduction.fit(
        preset.blocks, select(features, _spread(used)), preset.dimension, preset.whitening
    )
    vectors = reduction.transform(features)
    left, right = vectors[used.left], vectors[used.right]
    ranker = fit_ranker(preset, left, right, used.person, dcia_weight, within(progress, 0.3, 1))
    return reduction, ranker, vectors
