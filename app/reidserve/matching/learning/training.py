"""From labelled crops to a validated, calibrated model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from reidserve.arrays import Floats, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import Features, select
from reidserve.cues.fingerprints import fingerprints, seen_by_networks
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.learning.fitting import PRIOR, Examples, fit_ranker, mixtures
from reidserve.matching.learning.pairs import Pairs, find_pairs, sample_images
from reidserve.matching.learning.poor_crops import with_compensation
from reidserve.matching.learning.validation import HeldOut, Validation, hold_out
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset
from reidserve.matching.ranking.prefilter import Prefilter
from reidserve.matching.reduction import IMAGES_A_COMPONENT, Reduction
from reidserve.progress import Progress, silent, within

FEWEST_PEOPLE = 4
MOST_IMAGES = 4000
MOST_PCA_IMAGES = 1200
MOST_PAIRS = 1500
"""These bound the time and memory of training, however many labels there are."""

PRIOR_PEOPLE = 28
"""The built-in model counts as much as what is learned from this many people."""

MOST_PEOPLE_WITH_PRIOR = 150
"""Beyond this, it adds time and no accuracy."""


@dataclass(frozen=True)
class Sample:
    """The images that training read: their numbers in the data set, ascending, and descriptors."""

    images: Ints
    features: Features
    labels: Labels


@dataclass(frozen=True)
class Trained:
    """A model and how it came about."""

    matcher: Matcher
    people: Ints
    """Everyone whose images it was fitted on."""
    validation: Validation | None = None
    trial: "Trained | None" = None
    """The model that was validated. Both are None where no honest validation was possible."""
    fingerprints: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Checksums of those people's images, which recognise them under other labels."""
    sample: Sample | None = None


def training_images(labels: Labels) -> Ints:
    """The images that training reads."""
    return sample_images(labels, MOST_IMAGES)


def train(
    dataset: Dataset, preset: Preset, extractor: Extractor, progress: Progress = silent
) -> Trained:
    """Describe a bounded sample of the labelled images, and train on it."""
    features, labels = describe_sample(
        dataset, preset.descriptors, extractor, within(progress, 0, 0.5)
    )
    checksums = fingerprints(features["thumbnail"])

    def with_fingerprints(model: Trained) -> Trained:
        own = np.unique(checksums[np.isin(labels.person, model.people)])
        trial = model.trial and with_fingerprints(model.trial)
        return replace(model, fingerprints=own, trial=trial)

    trained = train_on_features(features, labels, preset, within(progress, 0.5, 0.85))
    sample = Sample(training_images(dataset.labels), features, labels)
    progress("allowing for poor crops", 0.85)
    own = sample.images[np.isin(labels.person, trained.people)]
    matcher = with_compensation(trained.matcher, dataset.crops, own, extractor)
    return replace(with_fingerprints(trained), matcher=matcher, sample=sample)


def describe_sample(
    dataset: Dataset, descriptors: frozenset[str], extractor: Extractor, progress: Progress
) -> tuple[Features, Labels]:
    """The raw descriptors and labels of the images that training reads."""
    images = training_images(dataset.labels)
    labels = dataset.labels.select(images)
    _require_people(labels.person)
    crops = (dataset.crops[image] for image in images.tolist())
    return extractor.extract(crops, len(images), descriptors, progress), labels


def divide(thumbnails: Floats, labels: Labels, share: float) -> tuple[Pairs, Pairs | None]:
    """All the pairs, and those of the people to validate on if there are enough."""
    pairs = find_pairs(labels, thumbnails)
    _require_people(pairs.person)
    return pairs, hold_out(pairs, share, labels.person[seen_by_networks(thumbnails)])


def train_on_features(
    features: Features, labels: Labels, preset: Preset, progress: Progress = silent
) -> Trained:
    """Make every choice with a trial model and held-out people, then train on everyone.

    The matrices are small, so it keeps to one thread. More would gain little on an idle machine,
    and on a busy one they spin waiting for each other, which makes it many times slower.
    """
    with threadpool_limits(1):
        return _train(features, labels, preset, progress)


def _train(features: Features, labels: Labels, preset: Preset, progress: Progress) -> Trained:
    pairs, held = divide(features["thumbnail"], labels, preset.validation_share)
    people = len(np.unique(pairs.person))
    weights = {name: group.weight for name, group in preset.groups.items()}
    prior = None
    if preset.prior and people <= MOST_PEOPLE_WITH_PRIOR:
        prior = BUILTIN[preset.prior]()
        weights[PRIOR] = sum(weights.values()) * (PRIOR_PEOPLE / people) ** 1.25
    images = len(_spread(_used(pairs, preset)))
    fitter = _Fitter(
        features, preset, prior, min(preset.dimension / images, 1 / IMAGES_A_COMPONENT)
    )
    if held is None:
        return fitter.fit(pairs, weights, preset.dcia_weights[0], progress)

    rest = pairs.select(~np.isin(pairs.person, held.person))
    trial = fitter.fit(rest, weights, max(preset.dcia_weights), within(progress, 0, 0.35))
    progress("validating", 0.35)
    held_out = HeldOut.of(held, features, trial.matcher.reduction)
    ranker = trial.matcher.ranker
    if preset.weighed:
        weights = held_out.weigh(ranker, weights)
        ranker = replace(ranker, representations=mixtures(preset, weights))
    aggregation, validation = held_out.validate(ranker, preset.dcia_weights)
    ranker = replace(ranker, aggregation=aggregation)
    final = fitter.fit(pairs, weights, aggregation.dcia_weight, within(progress, 0.45, 1))
    matcher = final.matcher.with_ranker(replace(final.matcher.ranker, aggregation=aggregation))
    calibration = held_out.calibrate(ranker, people)
    if calibration:
        accepted = held_out.accepted_share(ranker, calibration, people)
        validation = validation.model_copy(update={"accepted_share": accepted})
    return Trained(
        replace(matcher, calibration=calibration),
        final.people,
        validation,
        Trained(trial.matcher.with_ranker(ranker), trial.people),
    )


def _require_people(people: Ints) -> None:
    found = len(np.unique(people))
    if found < FEWEST_PEOPLE:
        raise TooFewLabelsError(
            f"Training needs at least {FEWEST_PEOPLE} people who each have two images that are "
            f"not near-duplicates, and found {found}. Label more people, best with images from "
            "two cameras; a few hundred people give good results."
        )


def _used(pairs: Pairs, preset: Preset) -> Pairs:
    """The pairs that the learner takes."""
    wanted = max(preset.pairs, len(np.unique(pairs.person)))
    return pairs.select(np.arange(min(len(pairs), wanted, MOST_PAIRS)))


def _spread(pairs: Pairs) -> Ints:
    """The images of the first pairs, as many as PCA takes."""
    images = np.column_stack([pairs.left, pairs.right]).ravel()
    firsts = np.sort(np.unique(images, return_index=True)[1])
    return np.sort(images[firsts[:MOST_PCA_IMAGES]])


@dataclass(frozen=True)
class _Fitter:
    """Fits the trial model and the final one alike, so that their scores spread alike."""

    features: Features
    preset: Preset
    prior: Matcher | None
    components_an_image: float

    def fit(
        self, pairs: Pairs, weights: Mapping[str, float], dcia_weight: float, progress: Progress
    ) -> Trained:
        progress("reducing descriptors", 0)
        used = _used(pairs, self.preset)
        sample = _spread(used)
        dimension = round(self.components_an_image * len(sample))
        kept = self.prior.reduction.blocks if self.prior else ()
        reduction, sampled = Reduction.fit_transform(
            self.preset.blocks, select(self.features, sample), dimension, kept
        )
        others = np.setdiff1d([used.left, used.right], sample)
        vectors = np.empty((len(self.features["thumbnail"]), *reduction.shape), np.float32)
        vectors[sample] = sampled
        vectors[others] = reduction.transform(select(self.features, others))
        examples = Examples(vectors[used.left], vectors[used.right], used.person)
        prior = self.prior.prefilter.similarity if self.prior else None
        learning = within(progress, 0.4, 1)
        ranker = fit_ranker(self.preset, examples, weights, prior, dcia_weight, learning)
        prefilter = Prefilter.fit(ranker.mean_similarity(reduction.shape), sampled)
        return Trained(Matcher(reduction, ranker, prefilter), np.unique(pairs.person))
