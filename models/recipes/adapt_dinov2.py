"""Adapt DINOv2 to re-identification, on Market-1501's training set.

python models/recipes/adapt_dinov2.py MARKET/bounding_box_train CHECKPOINTS OUT.safetensors
"""

from safetensors.numpy import save_file

from market_training import Run
from reidserve.cues.networks import dinov2
from reidserve.cues.networks.adapted_dinov2 import AdaptedDinov2
from reidserve.cues.networks.net_training import Losses, Schedule
from reidserve.cues.networks.person_net import NetWeights
from reidserve.cues.networks.weights import dinov2_file

SCHEDULE = Schedule(10, 200, 1e-3, people_a_batch=32)

KEPT = 0.75
"""How much of the change is kept. Less is worse on Market's cameras and better on others."""


def main() -> None:
    run = Run(__doc__)
    net, classes = AdaptedDinov2(dinov2.read(dinov2_file(None))), run.classes(orders=2)
    run.train("adapting", net, Losses(classes.max() + 1, net.heads.width), classes, SCHEDULE)
    for up in net.up.values():
        up.data *= KEPT
    save_file(NetWeights.of(net).tensors, run.output)


if __name__ == "__main__":
    main()
