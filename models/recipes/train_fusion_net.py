"""Train the Feature Fusion Net on Market-1501's training set.

    python models/recipes/train_fusion_net.py MARKET/bounding_box_train CHECKPOINT OUT.safetensors

The checkpoint is written after every epoch, and a run that finds one resumes from it. Checksums of
the training images are written beside the weights.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

import market
from reidserve.arrays import Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.fingerprints import SEEN, fingerprints
from reidserve.cues.fusion_net import FusionNet, FusionWeights
from reidserve.cues.fusion_training import BATCH, SIZE, Losses, Schedule, embed, rounds
from reidserve.cues.weights import Sources
from reidserve.imaging.geometry import stack

BACKBONE = "timm/resnet18.tv_in1k"
BACKBONE_REVISION = "bbd144b3e5565108aad885f145491d11bc6ce807"


class SideBySide(nn.Conv2d):
    """The same 3×3 convolution, run on eight feature maps joined by columns of zeros.

    CPU kernels work along rows, and a late feature map has only four to six columns. Joining
    them about doubles the speed of the backward pass.
    """

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 0, 1))
        joined = padded.unflatten(0, (-1, 8)).transpose(1, 2).flatten(2, 3)
        result = super().forward(joined.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        apart = result.unflatten(2, (8, -1))[:, :, :, :-1].transpose(1, 2).flatten(0, 1)
        return apart.permute(0, 3, 1, 2)


def pretrained() -> FusionNet:
    """A net whose trunk holds ImageNet weights."""
    net = FusionNet()
    for block in (*net.trunk.layer3, *net.trunk.layer4):
        for name in ("conv1", "conv2"):
            conv = getattr(block, name)
            if conv.stride == (1, 1):
                joined = SideBySide(conv.in_channels, conv.out_channels, 3, 1, 1, bias=False)
                setattr(block, name, joined)
    weights = load_file(hf_hub_download(BACKBONE, "model.safetensors", revision=BACKBONE_REVISION))
    net.trunk.load_state_dict({name: weights[name] for name in net.trunk.state_dict()})
    return net.to(memory_format=torch.channels_last)


def held_out_precision(features: Tensor, people: Ints, cameras: Ints) -> float:
    """Mean average precision of each image against those from the other cameras."""
    precisions = []
    for probe, scores in enumerate((features @ features.T).numpy()):
        others = cameras != cameras[probe]
        hits = np.flatnonzero(people[others][np.argsort(-scores[others])] == people[probe])
        precisions.append(np.mean(np.arange(1, len(hits) + 1) / (hits + 1)))
    return float(np.mean(precisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--epochs", type=int, default=26)
    parser.add_argument("--bfloat16", action="store_true", help="faster on CPUs that have it")
    args = parser.parse_args()

    trained, held_out = market.read_training_set(args.images)
    classes = np.unique(trained.labels.person, return_inverse=True)[1]
    schedule = Schedule(args.epochs, len(classes) // BATCH, 6e-4, 0.68, args.bfloat16)
    torch.manual_seed(0)
    net, losses = pretrained(), Losses(classes.max() + 1)
    chunks = np.array_split(stack(held_out.crops, *SIZE), 20)
    read = trained.crops.__getitem__
    for epoch, loss in rounds(net, losses, read, classes, schedule, args.checkpoint):
        with torch.no_grad():
            features = torch.cat([embed(net, chunk, args.bfloat16).feature() for chunk in chunks])
        precision = held_out_precision(
            features.cpu(), held_out.labels.person, held_out.labels.camera
        )
        print(f"epoch {epoch}: loss {loss:.3f}, held-out mAP {precision:.1%}", flush=True)

    save_file(FusionWeights.of(net).tensors, args.output)
    small = Extractor(Sources()).extract(trained.crops, len(classes), ["thumbnail"])["thumbnail"]
    np.save(args.output.with_name(SEEN.name), np.unique(fingerprints(small)).astype(np.uint32))


if __name__ == "__main__":
    main()
