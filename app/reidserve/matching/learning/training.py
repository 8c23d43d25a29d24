"""From labelled crops to a validated, calibrated model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from reidserve.arrays import Floats, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import select
from reidserve.cues.fingerprints import fingerprints, seen_by_networks
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.learning.earlier_pca import EarlierPca
from reidserve.matching.learning.fitting import PRIOR, Examples, fit_ranker, mixtures
from reidserve.matching.learning.pairs import Pairs, find_pairs
from reidserve.matching.learning.poor_crops import with_compensation
from reidserve.matching.learning.sample import Sample, describe, reduce_rows, training_images
from reidserve.matching.learning.shares import first_choice
from reidserve.matching.learning.validation import HeldOut, hold_out
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset
from reidserve.matching.ranking.prefilter import Prefilter
from reidserve.matching.reduction import IMAGES_PER_COMPONENT, BlockReduction, Reduction
from reidserve.progress import Progress, silent, within
from reidserve.records.models import Validation

FEWEST_PEOPLE = 4
MOST_PCA_IMAGES = 1200
MOST_PAIRS = 1500
"""These bound the time and memory of training, however many labels there are."""

PRIOR_PEOPLE = 28
"""The built-in model counts as much as what is learned from this many people."""

MOST_PEOPLE_WITH_PRIOR = 150
"""Beyond this, it adds time and no accuracy."""


@dataclass(frozen=True)
class Trained:
    """A model, with whom and what it was trained on."""

    matcher: Matcher
    people: Ints
    """Everyone whose images it was fitted on."""
    validation: Validation | None = None
    trial: "Trained | None" = None
    """The model that was validated. Both are None where no honest validation was possible."""
    fingerprints: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Checksums of those people's images, which recognise them under other labels."""
    pca_images: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The numbers in the data set of the images that its PCA was fitted on."""
    sample: Sample | None = None


def train(
    dataset: Dataset,
    preset: Preset,
    extractor: Extractor,
    progress: Progress = silent,
    earlier: EarlierPca | None = None,
) -> Trained:
    """Train on a bounded sample of the labelled images, keeping the `earlier` PCA if it can."""
    sample = read_sample(dataset, preset.descriptors, extractor, within(progress, 0, 0.5), earlier)
    trained = train_on_sample(sample, preset, within(progress, 0.5, 0.85), earlier)
    progress("allowing for poor crops", 0.85)
    own = sample.images[np.isin(sample.labels.person, trained.people)]
    matcher = with_compensation(trained.matcher, dataset.crops, own, extractor)
    return replace(trained, matcher=matcher, sample=sample)


def read_sample(
    dataset: Dataset,
    descriptors: Collection[str],
    extractor: Extractor,
    progress: Progress,
    earlier: EarlierPca | None = None,
) -> Sample:
    """Describe the images that training reads, and those of the `earlier` PCA."""
    images = training_images(dataset.labels)
    _require_people(dataset.labels.person[images])
    if earlier:
        images = np.union1d(images, earlier.images)
    features = describe(dataset, images, descriptors, extractor, progress)
    return Sample(images, features, dataset.labels.select(images))


def divide(thumbnails: Floats, labels: Labels, share: float) -> tuple[Pairs, Pairs | None]:
    """All the pairs, and those of the people to validate on if there are enough."""
    pairs = find_pairs(labels, thumbnails)
    _require_people(pairs.person)
    return pairs, hold_out(pairs, share, labels.person[seen_by_networks(thumbnails)])


def train_on_sample(
    sample: Sample, preset: Preset, progress: Progress = silent, earlier: EarlierPca | None = None
) -> Trained:
    """Make every choice with a trial model and held-out people, then train on everyone.

    The matrices are small, so it keeps to one thread. More would gain little on an idle machine,
    and on a busy one they spin waiting for each other, which makes it many times slower.
    """
    with threadpool_limits(1):
        return _train(sample, preset, progress, earlier)


def _train(
    sample: Sample, preset: Preset, progress: Progress, earlier: EarlierPca | None
) -> Trained:
    pairs, held = divide(sample.features["thumbnail"], sample.labels, preset.validation_share)
    people = len(np.unique(pairs.person))
    weights = {name: group.weight for name, group in preset.groups.items()}
    prior = None
    if preset.prior and people <= MOST_PEOPLE_WITH_PRIOR:
        prior = BUILTIN[preset.prior]()
        weights[PRIOR] = sum(weights.values()) * (PRIOR_PEOPLE / people) ** 1.25
    fitter = _Fitter(sample, preset, prior, len(_pca_rows(_learning_pairs(pairs, preset))))
    if earlier and fitter.can_keep(earlier, preferred := pairs.preferring(earlier.rows_in(sample))):
        pairs, fitter = preferred, replace(fitter, pca_size=len(earlier.images), kept=earlier)
    if held is None:
        final = fitter.fit(pairs, weights, preset.dcia_weights[0], progress)
        return replace(final, matcher=final.matcher.with_aggregation(first_choice(preset)))

    rest = pairs.select(~np.isin(pairs.person, held.person))
    trial = fitter.fit(
        rest, weights, max(preset.dcia_weights), within(progress, 0, 0.35), is_trial=True
    )
    progress("validating", 0.35)
    held_out = HeldOut.of(held, sample.features, trial.matcher.reduction)
    ranker = trial.matcher.ranker
    if preset.weighed:
        weights = held_out.weigh(ranker, weights)
        ranker = replace(ranker, representations=mixtures(preset, weights))
    aggregation, validation = held_out.validate(ranker, preset)
    ranker = replace(ranker, aggregation=aggregation)
    final = fitter.fit(pairs, weights, aggregation.dcia_weight, within(progress, 0.45, 1))
    matcher = final.matcher.with_aggregation(aggregation)
    calibration = held_out.calibrate(ranker, people)
    if calibration:
        accepted = held_out.accepted_share(ranker, calibration, people)
        validation = validation.model_copy(update={"accepted_share": accepted})
    return replace(
        final,
        matcher=replace(matcher, calibration=calibration),
        validation=validation,
        trial=replace(trial, matcher=trial.matcher.with_ranker(ranker)),
    )


def _require_people(people: Ints) -> None:
    found = len(np.unique(people))
    if found < FEWEST_PEOPLE:
        raise TooFewLabelsError(
            f"Training needs at least {FEWEST_PEOPLE} people who each have two images that are "
            f"not near-duplicates, and found {found}. Label more people, best with images from "
            "two cameras; a few hundred people give good results."
        )


def _learning_pairs(pairs: Pairs, preset: Preset) -> Pairs:
    """The pairs that similarities are learned from: everyone's first, then further ones."""
    wanted = max(preset.pairs, len(np.unique(pairs.person)))
    return pairs.select(np.arange(min(len(pairs), wanted, MOST_PAIRS)))


def _pca_rows(pairs: Pairs) -> Ints:
    """The rows of the sample that PCA is fitted on: those of the first pairs, ascending."""
    images = np.column_stack([pairs.left, pairs.right]).ravel()
    firsts = np.sort(np.unique(images, return_index=True)[1])
    return np.sort(images[firsts[:MOST_PCA_IMAGES]])


@dataclass(frozen=True)
class _Fitter:
    """Fits the trial model and the final one alike, so that their scores spread alike.

    Images that a whitened PCA was fitted on score differently from others. So where the final model
    keeps a PCA, the trial model fits its own on the same images without the held-out people, and
    in both the images that this leaves out of the PCA do not set the scale of the scores.
    """

    sample: Sample
    preset: Preset
    prior: Matcher | None
    pca_size: int
    """How many images the final model's PCA is fitted on."""
    kept: EarlierPca | None = None

    @property
    def _prior_blocks(self) -> tuple[BlockReduction, ...]:
        return self.prior.reduction.blocks if self.prior else ()

    def can_keep(self, earlier: EarlierPca, pairs: Pairs) -> bool:
        """Whether an earlier PCA can stand in for the one that these pairs would give."""
        blocks = [*self.preset.blocks, *(fitted.block for fitted in self._prior_blocks)]
        used = _learning_pairs(pairs, self.preset)
        return (
            blocks == [fitted.block for fitted in earlier.reduction.blocks]
            and earlier.covers(self.sample, _pca_rows(used), used)
            and earlier.resembles(self.sample, len(self.preset.blocks))
        )

    def fit(
        self,
        pairs: Pairs,
        weights: Mapping[str, float],
        dcia_weight: float,
        progress: Progress,
        is_trial: bool = False,
    ) -> Trained:
        progress("reducing descriptors", 0)
        sample, used = self.sample, _learning_pairs(pairs, self.preset)
        wanted = _pca_rows(used)
        rows = np.intersect1d(wanted, self.kept.rows_in(sample)) if self.kept else wanted
        if self.kept and not is_trial:
            reduction, rows = self.kept.reduction, self.kept.rows_in(sample)
            reduced = reduce_rows(reduction, sample.features, rows)
        else:
            per_image = min(self.preset.dimension / self.pca_size, 1 / IMAGES_PER_COMPONENT)
            reduction, reduced = Reduction.fit_transform(
                self.preset.blocks,
                select(sample.features, rows),
                round(per_image * len(rows)),
                self._prior_blocks,
            )
        others = np.setdiff1d([used.left, used.right], rows)
        vectors = np.empty((len(sample.images), *reduction.shape), np.float32)
        vectors[rows] = reduced
        vectors[others] = reduce_rows(reduction, sample.features, others)
        typical = used.avoid(np.setdiff1d(wanted, rows))
        examples = Examples(vectors[used.left], vectors[used.right], used.person, typical)
        prior = self.prior.prefilter.similarity if self.prior else None
        learning = within(progress, 0.4, 1)
        ranker = fit_ranker(self.preset, examples, weights, prior, dcia_weight, learning)
        prefilter = Prefilter.fit(ranker.mean_similarity(reduction.shape), reduced)
        people = np.union1d(pairs.person, sample.labels.person[rows])
        thumbnails = sample.features["thumbnail"][np.isin(sample.labels.person, people)]
        return Trained(
            Matcher(reduction, ranker, prefilter),
            people,
            fingerprints=np.unique(fingerprints(thumbnails)),
            pca_images=sample.images[rows],
        )
