"""Train the Feature Fusion Net on Market-1501's training set.

    python models/recipes/train_fusion_net.py MARKET/bounding_box_train CHECKPOINTS OUT.safetensors

On labels alone it soon knows its 676 people by heart. So it goes on with the shipped adapted DINOv2
as a teacher.
"""

from dataclasses import replace

import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from market_training import Run
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.table import ADAPTED_DINOV2
from reidserve.cues.networks.weights import Sources
from reidserve.nets.adapted_dinov2 import AdaptedDinov2
from reidserve.nets.fusion_net import FusionNet
from reidserve.nets.person_net import Embeddings
from reidserve.nets.training import Losses, Schedule
from reidserve.progress import silent

BACKBONE = "timm/resnet18.tv_in1k"
BACKBONE_REVISION = "bbd144b3e5565108aad885f145491d11bc6ce807"

ALONE = Schedule(12, 400, 6e-4, people_a_batch=32)
_TAUGHT = replace(ALONE, rounds=6, weight_decay=0.3, erasures=(0.35, 0.35, 0.3))
TAUGHT = (_TAUGHT, replace(_TAUGHT, rounds=7, learning_rate=4e-4))


class Taught(Losses):
    """Besides, the feature must predict the teacher's, and give a batch the same cosines."""

    def __init__(self, people: int, width: int) -> None:
        super().__init__(people, width)
        teacher = AdaptedDinov2.trained(Networks(Sources()).weights(ADAPTED_DINOV2))
        self.teacher = teacher.requires_grad_(False)
        self.prediction = nn.Parameter(torch.zeros(3 * width, 3 * self.teacher.heads.width))

    def forward(self, embeddings: Embeddings, people: Tensor, images: Tensor) -> Tensor:
        pixels = images.permute(0, 3, 1, 2).float()
        resized = functional.interpolate(pixels, self.teacher.SIZE, mode="bilinear")
        with torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
            taught = self.teacher(resized.permute(0, 2, 3, 1))
        # Batch normalisation centres the student's feature, so it could not match an offset.
        wanted = functional.normalize(taught.feature() - taught.feature().mean(dim=0))
        feature = embeddings.feature()
        error = (feature @ self.prediction - wanted).square().sum(dim=1).mean()
        cosines = functional.mse_loss(feature @ feature.T, wanted @ wanted.T)
        return super().forward(embeddings, people, images) + 5 * error + 300 * cosines


def pretrained() -> FusionNet:
    """A net whose trunk holds ImageNet weights."""
    net = FusionNet()
    weights = load_file(hf_hub_download(BACKBONE, "model.safetensors", revision=BACKBONE_REVISION))
    net.trunk.load_state_dict({name: weights[name] for name in net.trunk.state_dict()})
    return net


def main() -> None:
    run = Run(__doc__)
    net, classes = pretrained(), run.classes(orders=1)
    run.train("alone", net, Losses(classes.max() + 1, net.heads.width), classes, ALONE)
    classes = run.classes(orders=6)
    for number, schedule in enumerate(TAUGHT, start=1):
        losses = Taught(classes.max() + 1, net.heads.width)
        losses.start_from(net, run.read, classes, silent)
        run.train(f"taught-{number}", net, losses, classes, schedule)
    save_file(net.stored(), run.output)


if __name__ == "__main__":
    main()
