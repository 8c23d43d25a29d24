"""Training a re-identification network: in its recipe, or on a site's labels."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from reidserve.arrays import Ints, Pixels
from reidserve.cues.networks.definition import NetWeights, Network, Weights
from reidserve.cues.networks.heads import STRIPES
from reidserve.imaging.augmentation import augment
from reidserve.imaging.geometry import stack
from reidserve.nets.cuda import best_device, mixed_precision
from reidserve.nets.person_net import Embeddings, PersonNet
from reidserve.progress import Progress, silent, within

PEOPLE_A_BATCH, SHOTS = 16, 4
BATCH = PEOPLE_A_BATCH * SHOTS

Read = Callable[[int], Pixels]
"""Gives the crop that has a number."""


def _net_class(network: Network) -> type[PersonNet]:
    found: type[PersonNet] = resolve_name(f"{network.torch_class}")
    return found


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. A checkpoint follows each round."""

    rounds: int
    steps: int
    """The steps in each round."""
    learning_rate: float
    people_a_batch: int = PEOPLE_A_BATCH
    weight_decay: float = 0.1
    erasures: tuple[float, ...] = (0.6, 0.4)
    """The chances that an image has no rectangle erased, one, and so on."""

    @classmethod
    def for_fine_tuning(cls, network: Network, images: int) -> Self:
        """Twelve passes over the images, but at most 1,500 steps on a CPU or 15,000 on a GPU."""
        steps = 25 if best_device().type == "cpu" else 250
        rounds = min(60, max(2, round(12 * images / BATCH / steps)))
        return cls(rounds, steps, _net_class(network).TUNING_RATE)

    def rate(self, rounds_done: float) -> float:
        """The learning rate, rising over the first round and falling to zero over the last 70%."""
        decay = math.sin(math.pi / 2 * min(1, (1 - rounds_done / self.rounds) / 0.7)) ** 1.5
        return float(self.learning_rate * min(rounds_done, decay))


def head_outputs(embeddings: Embeddings) -> tuple[Tensor, ...]:
    """What each of the six classifiers reads, (images, numbers)."""
    return embeddings.fused, embeddings.whole, *embeddings.stripes.unbind(1)


class Losses(nn.Module):
    """A cosine softmax with a margin on every head, and a hard triplet loss on the feature."""

    def __init__(self, people: int, width: int) -> None:
        super().__init__()
        sizes = [width, width] + [width // STRIPES] * STRIPES
        self.centres = nn.ParameterList(torch.randn(people, size) * 0.02 for size in sizes)

    @torch.no_grad()
    def start_from(self, net: PersonNet, read: Read, classes: Ints, progress: Progress) -> None:
        """Put each person's centres where a trained net puts one of their images.

        Random ones would spend most of a short run undoing what the net knows.
        """
        net.to(best_device())
        firsts = np.unique(classes, return_index=True)[1]
        for start in range(0, len(firsts), BATCH):
            progress("tuning the network", start / len(firsts))
            embeddings = embed(net, [read(image) for image in firsts[start : start + BATCH]])
            for centres, head in zip(self.centres, head_outputs(embeddings), strict=True):
                centres[start : start + BATCH] = 0.3 * functional.normalize(head).cpu()

    def forward(self, embeddings: Embeddings, people: Tensor, images: Tensor) -> Tensor:
        """The loss of a batch. Only subclasses use `images`, to show them to a teacher."""
        margin = 0.15 * functional.one_hot(people, len(self.centres[0]))
        identity = []
        for head, centres in zip(head_outputs(embeddings), self.centres, strict=True):
            cosines = functional.normalize(head) @ functional.normalize(centres).T
            identity.append(
                functional.cross_entropy(16 * (cosines - margin), people, label_smoothing=0.05)
            )
        feature = embeddings.feature()
        cosines, same = feature @ feature.T, people[:, None] == people
        gap = cosines.masked_fill(same, -1).amax(1) - cosines.masked_fill(~same, 1).amin(1)
        triplet = functional.softplus(10 * (gap + 0.1)).mean()
        return identity[0] / 2 + identity[1] + sum(identity[2:]) / 4 + triplet / 2


class _Batches(Dataset[list[Tensor]]):
    """Each step's people and inputs: a few augmented shots each of a few people."""

    def __init__(self, net: PersonNet, read: Read, classes: Ints, schedule: Schedule) -> None:
        self._size, self._inputs = net.SIZE, net.inputs
        self._read, self._classes, self._schedule = read, classes, schedule
        self._shots = np.split(np.argsort(classes), np.cumsum(np.bincount(classes))[:-1])
        self._chance = np.sqrt(np.bincount(classes)) / np.sqrt(np.bincount(classes)).sum()

    def __getitem__(self, step: int) -> list[Tensor]:
        rng, schedule = np.random.default_rng(step), self._schedule
        group = rng.choice(len(self._shots), schedule.people_a_batch, replace=False, p=self._chance)
        batch = np.concatenate([np.resize(rng.permutation(self._shots[p]), SHOTS) for p in group])
        crops = map(self._read, batch)
        images = np.stack([augment(c, *self._size, schedule.erasures, rng) for c in crops])
        return [torch.from_numpy(self._classes[batch]), *self._inputs(images)]


@torch.no_grad()
def embed(net: PersonNet, crops: Sequence[Pixels]) -> Embeddings:
    """Run a net that is being trained."""
    inputs = net.inputs(stack(crops, *net.SIZE))
    embeddings: Embeddings = net(*(each.to(best_device()) for each in inputs))
    return embeddings


def optimiser_for(parameters: Sequence[Tensor], schedule: Schedule) -> torch.optim.Optimizer:
    """AdamW, in which only matrices decay."""
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def rounds(
    net: PersonNet,
    losses: Losses,
    read: Read,
    classes: Ints,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress = silent,
    loaders: int = 0,
) -> Iterator[tuple[int, float]]:
    """Train on images of people numbered from 0, giving each round's number and mean loss.

    It resumes from the checkpoint, if that was written for the same labels and schedule. The
    batches are made by `loaders` further processes, and do not depend on how many there are.
    """
    device = best_device()
    cuda = device.type == "cuda"
    parameters = [*net.to(device).parameters(), *losses.to(device).parameters()]
    optimiser = optimiser_for(parameters, schedule)
    stateful: dict[str, Any] = {"net": net, "losses": losses, "optimiser": optimiser}
    task = hashlib.sha256(repr(schedule).encode() + classes.tobytes()).hexdigest()
    saved = torch.load(checkpoint, device, weights_only=True) if checkpoint.exists() else {}
    first = 0
    if saved.get("task") == task:
        first = saved["rounds"]
        for name, part in stateful.items():
            part.load_state_dict(saved[name])

    source = _Batches(net, read, classes, schedule)
    steps = range(first * schedule.steps, schedule.rounds * schedule.steps)
    batches = iter(DataLoader(source, None, sampler=steps, num_workers=loaders, pin_memory=cuda))
    for number in range(first, schedule.rounds):
        torch.manual_seed(number)
        net.train()
        total = torch.zeros((), device=device)
        for step in range(schedule.steps):
            done = number + (step + 1) / schedule.steps
            progress("tuning the network", done / schedule.rounds)
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate(done)
            people, *inputs = (each.to(device, non_blocking=True) for each in next(batches))
            with mixed_precision():
                embeddings = net(*inputs)
            loss = losses(embeddings, people, inputs[0])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        net.eval()
        state = {name: part.state_dict() for name, part in stateful.items()}
        torch.save(state | {"task": task, "rounds": number + 1}, checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)
        yield number + 1, total.item() / schedule.steps


def fine_tune(
    weights: Weights,
    read: Read,
    people: Ints,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> NetWeights:
    """Go on training a network of the table on these images."""
    net = _net_class(weights.network).trained(weights)
    classes = np.unique(people, return_inverse=True)[1]
    losses = Losses(classes.max() + 1, net.heads.width)
    losses.start_from(net, read, classes, within(progress, 0, 0.02))
    for _ in rounds(net, losses, read, classes, schedule, checkpoint, within(progress, 0.02, 1)):
        pass
    return NetWeights(weights.network.id, net.stored())
