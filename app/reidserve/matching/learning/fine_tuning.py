"""Training for large sites, where there are labels enough to tune the preset's network itself."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reidserve.arrays import Ints
from reidserve.cues.descriptors import descriptor
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.definition import NetWeights, Network
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.learning.training import Trained, divide, read_sample, train
from reidserve.matching.presets import Preset
from reidserve.progress import Progress, silent, within

if TYPE_CHECKING:
    from reidserve.nets.training import Schedule

MOST_PEOPLE = 3000
"""The loss keeps 6 KB for each person, and touches all of it at every step."""


def tunable_networks(preset: Preset) -> list[Network]:
    """The preset's networks that can be fine-tuned."""
    used = (descriptor(name).network for name in sorted(preset.descriptors))
    return [network for network in dict.fromkeys(used) if network and network.torch_class]


def has_a_net(preset: Preset) -> bool:
    """Whether there is anything to fine-tune."""
    return bool(tunable_networks(preset))


def train_with_fine_tuning(
    dataset: Dataset,
    preset: Preset,
    extractor: Extractor,
    checkpoint: Path,
    progress: Progress = silent,
    schedule: "Schedule | None" = None,
) -> Trained:
    """Tune the net on everyone but the held-out people, then train as usual on its cues."""
    from reidserve.nets import training  # Here, so that nothing else loads torch.

    shipped = extractor.networks.weights(tunable_networks(preset)[0])
    sample = read_sample(dataset, {"thumbnail"}, extractor, within(progress, 0, 0.01))
    _, held = divide(sample.features["thumbnail"], sample.labels, preset.validation_share)
    held_out = held.person if held else np.empty(0, np.int64)
    images = _tuning_images(dataset.labels, held_out, training.PEOPLE_A_BATCH)
    people = dataset.labels.person[images]
    weights = training.fine_tune(
        shipped,
        lambda image: dataset.crops[int(images[image])],
        people,
        schedule or training.Schedule.for_fine_tuning(shipped.network, len(images)),
        checkpoint,
        within(progress, 0.01, 0.8),
    )
    # The built-in model was fitted to the shipped net's cues, and would misread the tuned net's.
    trained = train(
        dataset, replace(preset, prior=None), extractor.tuned(weights), within(progress, 0.8, 1)
    )
    return _with_net(trained, weights, people)


def _tuning_images(labels: Labels, held_out: Ints, fewest_people: int) -> Ints:
    """All images of the people who have the most images, apart from those held out."""
    left_out = set(held_out.tolist())
    people = [own for own in labels.by_person() if len(own) > 1]
    people = [own for own in people if labels.person[own[0]] not in left_out]
    if len(people) < fewest_people:
        raise TooFewLabelsError(
            f"Fine-tuning needs {fewest_people} people with two images besides those held out, "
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
