"""Training for large sites, where there are labels enough to tune the preset's network itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from reidserve.arrays import Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.net_training import PEOPLE_A_BATCH, Schedule, fine_tune
from reidserve.cues.networks.person_net import NetWeights
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.learning.training import Trained, describe_sample, divide, train
from reidserve.matching.presets import Preset
from reidserve.progress import Progress, silent, within

MOST_PEOPLE = 3000
"""The net's loss keeps 6 KB for each, and touches all of it at every step."""


def has_a_net(preset: Preset) -> bool:
    """Whether there is anything to fine-tune."""
    return not preset.descriptors.isdisjoint({"fusion", "adapted_embedding"})


def train_with_fine_tuning(
    dataset: Dataset,
    preset: Preset,
    extractor: Extractor,
    checkpoint: Path,
    progress: Progress = silent,
    schedule: Schedule | None = None,
) -> Trained:
    """Tune the net on everyone but the held-out people, then train as usual on its cues."""
    networks = extractor.networks
    net = networks.fusion_net() if "fusion" in preset.descriptors else networks.adapted_net()
    features, labels = describe_sample(
        dataset, frozenset({"thumbnail"}), extractor, within(progress, 0, 0.01)
    )
    _, held = divide(features["thumbnail"], labels, preset.validation_share)
    images = _tuning_images(dataset.labels, held.person if held else np.empty(0, np.int64))
    people = dataset.labels.person[images]
    weights = fine_tune(
        net,
        lambda image: dataset.crops[int(images[image])],
        people,
        schedule or Schedule.for_fine_tuning(len(images)),
        checkpoint,
        within(progress, 0.01, 0.8),
    )
    # The built-in model was fitted to the shipped net's cues, and would misread the tuned net's.
    trained = train(
        dataset, replace(preset, prior=None), extractor.tuned(weights), within(progress, 0.8, 1)
    )
    return _with_net(trained, weights, people)


def _tuning_images(labels: Labels, held_out: Ints) -> Ints:
    """All images of the people who have most."""
    left_out = set(held_out.tolist())
    people = [own for own in labels.by_person() if len(own) > 1]
    people = [own for own in people if labels.person[own[0]] not in left_out]
    if len(people) < PEOPLE_A_BATCH:
        raise TooFewLabelsError(
            f"Fine-tuning needs {PEOPLE_A_BATCH} people with two images besides those held out, "
            f"and found {len(people)}. It is meant for many hundreds. Train without it."
        )
    return np.concatenate(sorted(people, key=len, reverse=True)[:MOST_PEOPLE])


def _with_net(trained: Trained, weights: NetWeights, people: Ints) -> Trained:
    return replace(
        trained,
        matcher=replace(trained.matcher, tuned=weights),
        people=np.union1d(trained.people, people),
        trial=trained.trial and _with_net(trained.trial, weights, people),
    )
