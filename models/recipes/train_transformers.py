"""Train a person transformer. Its file is written after every round.

python models/recipes/train_transformers.py transformer-1 ccp.zip models --market MARKET_TRAIN
python models/recipes/train_transformers.py apache-transformer-1 ccp.zip models
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import torch

import figures
from made_up_people import MadeUpPeople, Variety
from reidserve.cues.networks import dinov2
from reidserve.nets.training import Schedule
from small_transformers import Shape, blended, from_adapted, from_makers, write
from teaching import Aims, rounds


@dataclass(frozen=True)
class Plan:
    """What is trained, on what, and for how long."""

    shape: Shape
    variety: Variety
    aims: Aims
    schedule: Schedule
    kept: float = 1
    """How much of the change is kept. A little less than all suits unseen cameras."""
    served_grid: tuple[int, int] | None = None
    """A finer grid than it learns on, which is slower and more accurate."""
    research: bool = True
    """Whether it sees Market-1501, starts from `adapted_dinov2` and has that for its teacher."""


PLANS = {
    "transformer-1": Plan(
        Shape((12, 5), 9),
        Variety(),
        Aims(1, 3, 4),
        Schedule(20, 55, 2.5e-4),
        kept=0.75,
        served_grid=(16, 6),
    ),
    "fast-transformer-1": Plan(
        Shape((8, 3), 6, rank=0), Variety(), Aims(1, 6, 4), Schedule(10, 100, 1.2e-3)
    ),
    "apache-transformer-1": Plan(
        Shape((12, 4), 9),
        Variety(mixed=0.3, dyed=0.6, moved=0.7, light=1, warp=0.2, erased=0.6),
        Aims(),
        Schedule(10, 50, 1e-3),
        research=False,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=PLANS)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--market", type=Path, help="Market-1501's bounding_box_train")
    args = parser.parse_args()
    plan = PLANS[args.network]
    if plan.research != bool(args.market):
        parser.error("Give --market for a research network, and for no other.")

    torch.manual_seed(0)
    untrained = from_adapted if plan.research else from_makers
    net = untrained(plan.shape)
    served = untrained(replace(plan.shape, grid=plan.served_grid)) if plan.served_grid else net
    starts = net.stored(), served.stored()
    teacher = from_adapted(Shape(dinov2.GRID, dinov2.LAYERS)) if plan.research else None
    people = MadeUpPeople(*figures.read(args.photos, args.market), plan.variety)
    for number, losses in enumerate(rounds(net, people, plan.aims, plan.schedule, teacher), 1):
        print(f"Round {number} of {plan.schedule.rounds}: {losses.cpu().numpy().round(2)}")
        write(
            blended(net.stored(), *starts, plan.kept), args.output / f"{args.network}.safetensors"
        )


if __name__ == "__main__":
    main()
