"""What the recipes of the two re-identification networks share."""

import argparse
from pathlib import Path

import numpy as np
import torch

import market
from reidserve.arrays import Ints, Pixels
from reidserve.nets.person_net import PersonNet
from reidserve.nets.training import Losses, Schedule, embed, rounds

_ORDERS = ([0, 1, 2], [2, 1, 0], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1])


class Run:
    """Market-1501's training set, as the command line names it, and where to write.

    With its colour channels in another order, a person counts as somebody else. That multiplies
    the people, and brings colours that Market's summer clothes lack.
    """

    def __init__(self, description: str) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("images", type=Path)
        parser.add_argument("checkpoints", type=Path, help="a folder, from which a run resumes")
        parser.add_argument("output", type=Path)
        parser.add_argument("--loaders", type=int, default=0, help="processes that feed a GPU")
        self._arguments = parser.parse_args()
        self._arguments.checkpoints.mkdir(parents=True, exist_ok=True)
        self.output: Path = self._arguments.output
        self._trained, self._held_out = market.read_training_set(self._arguments.images)
        torch.manual_seed(0)

    def classes(self, orders: int) -> Ints:
        """The person in each image, with the channels in this many orders."""
        people = np.unique(self._trained.labels.person, return_inverse=True)[1]
        return np.concatenate([people + order * (people.max() + 1) for order in range(orders)])

    def read(self, image: int) -> Pixels:
        order, number = divmod(image, len(self._trained.crops))
        return np.ascontiguousarray(self._trained.crops[number][..., _ORDERS[order]])

    def train(
        self, stage: str, net: PersonNet, losses: Losses, classes: Ints, schedule: Schedule
    ) -> None:
        checkpoint = self._arguments.checkpoints / f"{type(net).__name__}-{stage}.pt"
        for done, loss in rounds(
            net, losses, self.read, classes, schedule, checkpoint, loaders=self._arguments.loaders
        ):
            print(f"{stage}, round {done} of {schedule.rounds}: loss {loss:.3f}", flush=True)
        print(f"Held-out mAP {self._precision(net.eval()):.1%}")

    def _precision(self, net: PersonNet) -> float:
        """Mean average precision of each held-out image against those from the other cameras."""
        crops, labels = self._held_out.crops, self._held_out.labels
        chunks = (embed(net, crops[start : start + 128]) for start in range(0, len(crops), 128))
        features = torch.cat([chunk.feature() for chunk in chunks])
        precisions = []
        for probe, scores in enumerate((features @ features.T).cpu().numpy()):
            others = labels.camera != labels.camera[probe]
            ranked = labels.person[others][np.argsort(-scores[others])]
            hits = np.flatnonzero(ranked == labels.person[probe])
            precisions.append(np.mean(np.arange(1, len(hits) + 1) / (hits + 1)))
        return float(np.mean(precisions))
