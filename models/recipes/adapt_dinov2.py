"""Adapt DINOv2 to re-identification, on Market-1501's training set.

python models/recipes/adapt_dinov2.py MARKET/bounding_box_train CHECKPOINTS OUT.safetensors
"""

from safetensors.numpy import save_file

from market_training import Run
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.table import DINOV2
from reidserve.cues.networks.weights import Sources
from reidserve.nets.adapted_dinov2 import AdaptedDinov2
from reidserve.nets.training import Losses, Schedule

SCHEDULE = Schedule(10, 200, 1e-3, people_a_batch=32)

KEPT = 0.75
"""How much of the change is kept. Less is worse on Market's cameras and better on others."""


def main() -> None:
    run = Run(__doc__)
    net = AdaptedDinov2.untrained(Networks(Sources()).weights(DINOV2))
    classes = run.classes(orders=2)
    run.train("adapting", net, Losses(classes.max() + 1, net.heads.width), classes, SCHEDULE)
    for up in net.up.values():
        up.data *= KEPT
    save_file(net.stored(), run.output)


if __name__ == "__main__":
    main()
