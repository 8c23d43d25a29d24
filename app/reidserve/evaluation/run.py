"""Evaluating a preset, or a built-in model, with the service's own Matcher."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reidserve.arrays import Halves, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset, FixedSplit
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.errors import ReidError
from reidserve.evaluation.described import Described
from reidserve.evaluation.metrics import figures_of, match_places, summarise
from reidserve.evaluation.ranking import rank_gallery
from reidserve.evaluation.spoilt_crops import SpoiltCrops
from reidserve.matching import presets
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.learning.pairs import Separation
from reidserve.matching.learning.poor_crops import with_compensation
from reidserve.matching.learning.training import train
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import PRESET_NAMES, Preset
from reidserve.progress import Progress, silent, within
from reidserve.records.evaluations import Figures, Report

_SEPARATIONS = {
    Separation.CAMERAS: "from another camera",
    Separation.TRACKS: "from another track",
    Separation.TIME: "from another time",
    Separation.NONE: "not known to be from another camera, track or time, so figures may flatter",
}


@dataclass(frozen=True)
class Trial:
    """One split, ready to be ranked."""

    protocol: str
    matcher: Matcher
    probes: Halves
    gallery: Halves
    probe_labels: Labels
    gallery_labels: Labels

    def figures(self, matcher: Matcher, progress: Progress) -> Figures:
        return figures_of(self.places(matcher, progress))

    def places(self, matcher: Matcher, progress: Progress) -> list[Ints]:
        """Where each probe's true matches stand, from 0."""
        people, cameras = self.probe_labels.person, self.probe_labels.camera
        places = []
        for probe, order in enumerate(rank_gallery(matcher, self.probes, self.gallery)):
            places.append(match_places(order, self.gallery_labels, people[probe], cameras[probe]))
            progress("ranking", (probe + 1) / len(people))
        return places


def without_post_ranking(matcher: Matcher) -> Matcher:
    """The model that orders by each image's own score."""
    shares = matcher.ranker.aggregation
    return matcher.with_aggregation(
        replace(shares, dcia_weight=0, stuart_weight=0, context_weight=0)
    )


def method_named(name: str, sources: Sources) -> Preset | str:
    """What `evaluate` takes for a preset's name or a built-in model's id."""
    if name in BUILTIN:
        return name
    if name in PRESET_NAMES:
        return presets.preset(name, sources)
    raise ReidError(f"{name!r} is not one of {', '.join([*PRESET_NAMES, *BUILTIN])}.")


def evaluate(
    dataset: Dataset,
    preset: Preset | str,
    extractor: Extractor,
    splits: int = 10,
    progress: Progress = silent,
) -> Report:
    """Train and test `preset` on each split, or only test the built-in model of that id.

    A data set with a split of its own is evaluated once, on that.
    """
    figures: dict[str, list[Figures]] = defaultdict(list)
    sizes, post_ranked = [], False
    for trial, ranking in trials(dataset, preset, extractor, splits, progress):
        sizes.append((trial.protocol, len(trial.probes), len(trial.gallery)))
        shares = trial.matcher.ranker.aggregation
        served = plain = trial.figures(trial.matcher, within(ranking, 0, 0.6))
        if not shares.is_plain:
            post_ranked = True
            plain = trial.figures(without_post_ranking(trial.matcher), within(ranking, 0.6, 1))
        figures["as served"].append(served)
        figures["without post-ranking"].append(plain)
    if not post_ranked:
        del figures["without post-ranking"]
    return Report(
        dataset=dataset.name,
        method=preset if isinstance(preset, str) else preset.name,
        protocol=sizes[0][0],
        images=len(dataset.labels),
        people=len(np.setdiff1d(dataset.labels.person, [UNKNOWN])),
        cameras=len(np.setdiff1d(dataset.labels.camera, [UNKNOWN])),
        probes=sizes[0][1],
        gallery=sizes[0][2],
        results={name: summarise(each) for name, each in figures.items()},
        skipped=list(dataset.skipped),
    )


def trials(
    dataset: Dataset,
    preset: Preset | str,
    extractor: Extractor,
    splits: int,
    progress: Progress = silent,
) -> Iterator[tuple[Trial, Progress]]:
    """Each split with its model and vectors, and the reporter for the ranking that remains."""
    method = BUILTIN[preset]() if isinstance(preset, str) else preset
    if dataset.fixed_split:
        return _fixed_split(dataset, dataset.fixed_split, method, extractor, progress)
    return _random_splits(dataset, method, extractor, splits, progress)


def _random_splits(
    dataset: Dataset,
    method: Preset | Matcher,
    extractor: Extractor,
    splits: int,
    progress: Progress,
) -> Iterator[tuple[Trial, Progress]]:
    descriptors = (method if isinstance(method, Preset) else method.reduction).descriptors
    described = Described.of(dataset, descriptors, extractor, within(progress, 0, 0.3))
    spoilt = SpoiltCrops(described, dataset.crops, extractor)
    for seed in range(splits):
        own = within(within(progress, 0.3, 1), seed / splits, (seed + 1) / splits)
        split = described.split(seed)
        if isinstance(method, Preset):
            matcher = described.train(split, method, within(own, 0, 0.7)).matcher
            if seed:
                matcher = spoilt.compensate(matcher, split.train)
            else:  # The first split repeats the service's training exactly.
                images = described.images[split.train]
                matcher = with_compensation(matcher, dataset.crops, images, extractor)
        else:
            matcher = method
        protocol = (
            f"Random halves of the people, {splits} in all. Each test person has one probe, and "
            f"one gallery image {_SEPARATIONS[split.separation]}."
        )
        people = Labels.of(described.labels.person[split.probes])
        vectors = described.test_vectors(split, matcher)
        yield Trial(protocol, matcher, *vectors, people, people), within(own, 0.85, 1)


def _fixed_split(
    dataset: Dataset,
    split: FixedSplit,
    method: Preset | Matcher,
    extractor: Extractor,
    progress: Progress,
) -> Iterator[tuple[Trial, Progress]]:
    if isinstance(method, Preset):
        people = np.full(len(dataset.labels), UNKNOWN)
        people[split.train] = dataset.labels.person[split.train]
        training = replace(dataset, labels=replace(dataset.labels, person=people))
        matcher = train(training, method, extractor, within(progress, 0, 0.2)).matcher
    else:
        matcher = method

    def describe(images: Ints, progress: Progress) -> Halves:
        vectors = []
        for start in range(0, len(images), 64):
            crops = [dataset.crops[image] for image in images[start : start + 64].tolist()]
            vectors.append(matcher.describe(crops, extractor))
            progress("describing images", start / len(images))
        return np.concatenate(vectors)

    trial = Trial(
        "The data set's own split, single query, without same-camera images of the same person.",
        matcher,
        describe(split.probes, within(progress, 0.2, 0.3)),
        describe(split.gallery, within(progress, 0.3, 0.9)),
        dataset.labels.select(split.probes),
        dataset.labels.select(split.gallery),
    )
    yield trial, within(progress, 0.9, 1)
