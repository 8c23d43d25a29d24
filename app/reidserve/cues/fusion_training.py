"""Training the Feature Fusion Net: from ImageNet weights in its recipe, or on a site's labels."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reidserve.arrays import Ints, Pixels
from reidserve.cues import fusion_net
from reidserve.cues.elf16 import elf16
from reidserve.cues.fusion_net import Embeddings, FusionNet, FusionWeights
from reidserve.imaging.augmentation import augment
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input
from reidserve.progress import Progress, silent, within

PEOPLE_A_BATCH, SHOTS = 16, 4
BATCH = PEOPLE_A_BATCH * SHOTS
SIZE = (fusion_net.HEIGHT, fusion_net.WIDTH)

Read = Callable[[int], Pixels]
"""Gives the crop of an image's number."""


def best_device() -> torch.device:
    """CUDA where there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. A checkpoint follows each round."""

    rounds: int
    steps: int
    """In each round."""
    learning_rate: float
    small_share: float = 0
    """The share of rounds run at 128×64, which is cheaper, before the net's own size."""
    bfloat16: bool = False

    @classmethod
    def for_fine_tuning(cls, images: int) -> Self:
        """Twelve passes over the images, but at most 1,500 steps on a CPU or 15,000 on a GPU."""
        steps = 25 if best_device().type == "cpu" else 250
        return cls(min(60, max(2, round(12 * images / BATCH / steps))), steps, 2e-4)

    def rate(self, rounds_done: float) -> float:
        """It rises over the first round, and falls to zero over the last 70%."""
        decay = math.sin(math.pi / 2 * min(1, (1 - rounds_done / self.rounds) / 0.7)) ** 1.5
        return float(self.learning_rate * min(rounds_done, decay))


def _heads(embeddings: Embeddings) -> tuple[Tensor, ...]:
    return embeddings.fused, embeddings.whole, *embeddings.stripes.unbind(1)


class Losses(nn.Module):
    """A cosine softmax with a margin on every head, and a hard triplet loss on the feature."""

    def __init__(self, people: int) -> None:
        super().__init__()
        sizes = [fusion_net.FUSED_SIZE, fusion_net.TRUNK_SIZE]
        sizes += [fusion_net.STRIPE_SIZE] * fusion_net.STRIPES
        self.centres = nn.ParameterList(torch.randn(people, size) * 0.02 for size in sizes)

    def forward(self, embeddings: Embeddings, people: Tensor) -> Tensor:
        margin = 0.15 * functional.one_hot(people, len(self.centres[0]))
        identity = []
        for head, centres in zip(_heads(embeddings), self.centres, strict=True):
            cosines = functional.normalize(head) @ functional.normalize(centres).T
            identity.append(
                functional.cross_entropy(16 * (cosines - margin), people, label_smoothing=0.05)
            )
        feature = embeddings.feature()
        cosines, same = feature @ feature.T, people[:, None] == people
        gap = cosines.masked_fill(same, -1).amax(1) - cosines.masked_fill(~same, 1).amin(1)
        triplet = functional.softplus(10 * (gap + 0.1)).mean()
        return identity[0] / 2 + identity[1] + sum(identity[2:]) / 4 + triplet / 2


def embed(net: FusionNet, images: Pixels, bfloat16: bool = False) -> Embeddings:
    """Run the net, wherever it lies, on images that already have their size."""
    device = net.device
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        feature_map = net.trunk(network_input(images).to(device))[-1]
    return net.heads(feature_map, torch.from_numpy(elf16(list(images))).to(device))


def _batches(classes: Ints, steps: int, rng: np.random.Generator) -> list[Ints]:
    """Image numbers for each step: a few shots each of a few people."""
    shots = [np.flatnonzero(classes == person) for person in np.unique(classes)]
    chance = np.sqrt([len(own) for own in shots])
    drawn = (
        rng.choice(len(shots), PEOPLE_A_BATCH, replace=False, p=chance / chance.sum())
        for _ in range(steps)
    )
    return [
        np.concatenate([np.resize(rng.permutation(shots[person]), SHOTS) for person in group])
        for group in drawn
    ]


def rounds(
    net: FusionNet,
    losses: Losses,
    read: Read,
    classes: Ints,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress = silent,
) -> Iterator[tuple[int, float]]:
    """Train on images of people numbered from 0, giving each round's number and mean loss.

    It resumes from the checkpoint, if that was written for the same labels and schedule.
    """
    device = best_device()
    parameters = [*net.to(device).parameters(), *losses.to(device).parameters()]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": 0.1},
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0},
        ],
        fused=True,
    )
    stateful: dict[str, Any] = {"net": net, "losses": losses, "optimiser": optimiser}
    task = hashlib.sha256(repr(schedule).encode() + classes.tobytes()).hexdigest()
    saved = torch.load(checkpoint, device, weights_only=True) if checkpoint.exists() else {}
    first = 0
    if saved.get("task") == task:
        first = saved["rounds"]
        for name, part in stateful.items():
            part.load_state_dict(saved[name])

    for number in range(first, schedule.rounds):
        rng = np.random.default_rng(number)
        torch.manual_seed(number)
        size = (128, 64) if number < schedule.small_share * schedule.rounds else SIZE
        net.train()
        total = 0.0
        for step, batch in enumerate(_batches(classes, schedule.steps, rng)):
            done = number + (step + 1) / schedule.steps
            progress("tuning the network", done / schedule.rounds)
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate(done)
            images = np.stack([augment(read(image), *size, rng) for image in batch])
            people = torch.from_numpy(classes[batch]).to(device)
            loss = losses(embed(net, images, schedule.bfloat16), people)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        net.eval()
        state = {name: part.state_dict() for name, part in stateful.items()}
        torch.save(state | {"task": task, "rounds": number + 1}, checkpoint.with_suffix(".partial"))
        checkpoint.with_suffix(".partial").replace(checkpoint)
        yield number + 1, total / schedule.steps


def fine_tune(
    shipped: FusionNet,
    read: Read,
    people: Ints,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> FusionWeights:
    """Go on training a copy of the net on these images."""
    net = copy.deepcopy(shipped).to(best_device())
    _, firsts, classes = np.unique(people, return_index=True, return_inverse=True)
    losses = Losses(len(firsts))
    # Each person's centres start where the net puts one of their images. Random ones would spend
    # most of a short run undoing what the net knows.
    with torch.no_grad():
        for start in range(0, len(firsts), BATCH):
            progress("tuning the network", 0.02 * start / len(firsts))
            images = stack([read(image) for image in firsts[start : start + BATCH]], *SIZE)
            for centres, head in zip(losses.centres, _heads(embed(net, images)), strict=True):
                centres[start : start + BATCH] = 0.3 * functional.normalize(head).cpu()
    for _ in rounds(net, losses, read, classes, schedule, checkpoint, within(progress, 0.02, 1)):
        pass
    return FusionWeights.of(net)
