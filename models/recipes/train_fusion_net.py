"""Train the Feature Fusion Net on Market-1501's training set.

    python models/recipes/train_fusion_net.py MARKET/bounding_box_train CHECKPOINT OUT.safetensors

The checkpoint is written after every epoch, and a run that finds one resumes from it. Every tenth
identity is held out, so that there are people from these cameras whom the net has never seen.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from augmentation import augment
from reidserve.arrays import Ints, Pixels
from reidserve.cues import fusion_net
from reidserve.cues.elf16 import elf16
from reidserve.cues.fusion_net import Embeddings, FusionNet
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

BACKBONE = "timm/resnet18.tv_in1k"
BACKBONE_REVISION = "bbd144b3e5565108aad885f145491d11bc6ce807"
PEOPLE_A_BATCH, SHOTS = 16, 4
LEARNING_RATE = 6e-4
SMALL_SHARE = 0.68
"""The share of epochs run at 128×64, which is cheaper, before the net's own size."""


class Losses(nn.Module):
    """A cosine softmax with a margin on every head, and a hard triplet loss on the feature."""

    def __init__(self, people: int) -> None:
        super().__init__()
        sizes = [fusion_net.FUSED_SIZE, fusion_net.TRUNK_SIZE]
        sizes += [fusion_net.STRIPE_SIZE] * fusion_net.STRIPES
        self.centres = nn.ParameterList(torch.randn(people, size) * 0.02 for size in sizes)

    def forward(self, embeddings: Embeddings, people: Tensor) -> Tensor:
        heads = (embeddings.fused, embeddings.whole, *embeddings.stripes.unbind(1))
        margin = 0.15 * functional.one_hot(people, len(self.centres[0]))
        identity = []
        for head, centres in zip(heads, self.centres, strict=True):
            cosines = functional.normalize(head) @ functional.normalize(centres).T
            identity.append(
                functional.cross_entropy(16 * (cosines - margin), people, label_smoothing=0.05)
            )
        feature = embeddings.feature()
        cosines, same = feature @ feature.T, people[:, None] == people
        gap = cosines.masked_fill(same, -1).amax(1) - cosines.masked_fill(~same, 1).amin(1)
        triplet = functional.softplus(10 * (gap + 0.1)).mean()
        return identity[0] / 2 + identity[1] + sum(identity[2:]) / 4 + triplet / 2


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


def batches(people: Ints, steps: int, rng: np.random.Generator) -> list[Ints]:
    """Image numbers for each step: a few shots each of a few people."""
    shots = [np.flatnonzero(people == person) for person in np.unique(people)]
    chance = np.sqrt([len(own) for own in shots])
    drawn = (
        rng.choice(len(shots), PEOPLE_A_BATCH, replace=False, p=chance / chance.sum())
        for _ in range(steps)
    )
    return [
        np.concatenate([np.resize(rng.permutation(shots[person]), SHOTS) for person in group])
        for group in drawn
    ]


def embed(net: FusionNet, images: Pixels, bfloat16: bool) -> Embeddings:
    """Run the net on images that already have their size."""
    with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
        feature_map = net.trunk(network_input(images))[-1]
    return net.heads(feature_map, torch.from_numpy(elf16(list(images))))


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

    paths = sorted(args.images.glob("*.jpg"))
    crops = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    people = np.unique([path.name[:4] for path in paths], return_inverse=True)[1]
    cameras = np.array([int(path.name[6]) for path in paths])
    held_out, trained = np.flatnonzero(people % 10 == 9), np.flatnonzero(people % 10 != 9)
    classes = np.unique(people[trained], return_inverse=True)[1]

    torch.manual_seed(0)
    net, losses = pretrained(), Losses(classes.max() + 1)
    parameters = [*net.parameters(), *losses.parameters()]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": 0.1},
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0},
        ],
        fused=True,
    )
    stateful = {"net": net, "losses": losses, "optimiser": optimiser}
    first = 0
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint, weights_only=True)
        first = saved["epoch"] + 1
        for name, part in stateful.items():
            part.load_state_dict(saved[name])

    steps = len(trained) // (PEOPLE_A_BATCH * SHOTS)
    for epoch in range(first, args.epochs):
        started, rng = time.monotonic(), np.random.default_rng(epoch)
        torch.manual_seed(epoch)
        small = epoch < SMALL_SHARE * args.epochs
        size = (128, 64) if small else (fusion_net.HEIGHT, fusion_net.WIDTH)
        net.train()
        total = 0.0
        for step, batch in enumerate(batches(classes, steps, rng)):
            epochs_done = epoch + (step + 1) / steps
            decay = math.sin(math.pi / 2 * min(1, (1 - epochs_done / args.epochs) / 0.7)) ** 1.5
            for group in optimiser.param_groups:
                group["lr"] = LEARNING_RATE * min(epochs_done, decay)
            images = np.stack([augment(crops[i], *size, rng) for i in trained[batch]])
            loss = losses(embed(net, images, args.bfloat16), torch.from_numpy(classes[batch]))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        net.eval()
        with torch.no_grad():
            chunks = (stack([crops[i] for i in c], *size) for c in np.array_split(held_out, 20))
            features = torch.cat([embed(net, chunk, args.bfloat16).feature() for chunk in chunks])
        precision = held_out_precision(features, people[held_out], cameras[held_out])
        partial = args.checkpoint.with_suffix(".partial")
        torch.save(
            {"epoch": epoch} | {k: part.state_dict() for k, part in stateful.items()}, partial
        )
        partial.replace(args.checkpoint)
        print(
            f"epoch {epoch + 1}: loss {total / steps:.3f}, held-out mAP {precision:.1%}, "
            f"{time.monotonic() - started:.0f} s",
            flush=True,
        )

    weights = {k: w.half() if w.ndim > 1 else w for k, w in net.state_dict().items()}
    save_file({name: w.contiguous() for name, w in weights.items()}, args.output)


if __name__ == "__main__":
    main()
