"""Train the net that tells one person from anything else. See models/person_check.md."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

import ccp
from reidserve.arrays import Floats, Pixels
from reidserve.imaging.cell_hog import CHANNELS
from reidserve.imaging.person_check import INPUT_SIZE, STRIDES, shrink
from reidserve.nets.ddn import hog_input
from scenes import Scenes

WIDTHS = (32, 48, 48, 64)
LAST_GRID = (4, 2)
VIEWS, VALIDATION_VIEWS, STEPS, BATCH = 24_000, 1_000, 3_000, 64


def views(photos: list[ccp.Photo], count: int, rng: np.random.Generator) -> Pixels:
    """Views at the net's size. Those at odd places show one person."""
    scenes = Scenes(photos, rng)
    kinds = (scenes.anything_else, scenes.one_person)
    return np.stack([shrink(kinds[place % 2]()) for place in range(count)])


def new_net() -> nn.Sequential:
    layers = [
        nn.Sequential(nn.Conv2d(a, b, 3, stride, 1, bias=False), nn.BatchNorm2d(b), nn.ReLU())
        for a, b, stride in zip((CHANNELS, *WIDTHS), WIDTHS, STRIDES, strict=False)
    ]
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Conv2d(WIDTHS[-1], 1, LAST_GRID))


def train(images: Pixels, rng: np.random.Generator) -> nn.Sequential:
    torch.manual_seed(0)
    net = new_net().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    for _ in range(STEPS):
        places = rng.integers(len(images), size=BATCH)
        top, left = rng.integers((5, 3))
        shifted = np.pad(images[places], ((0, 0), (2, 2), (1, 1), (0, 0)), "edge")[:, top:, left:]
        batch = shifted[:, : INPUT_SIZE[0], : INPUT_SIZE[1]].copy()
        batch[::2] = batch[::2, :, ::-1]
        batch[::3] = batch[::3][..., rng.permutation(3)]
        batch[::5] = 255 - batch[::5]  # Outlines must count, whichever side is the brighter.
        targets = torch.from_numpy(places % 2).float()
        loss = nn.functional.binary_cross_entropy_with_logits(scores(net, batch), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return net.eval()


def scores(net: nn.Sequential, images: Pixels) -> Tensor:
    return net(hog_input(images)).flatten()


def weights_of(net: nn.Sequential) -> dict[str, Floats]:
    """With batch normalisation folded in, and channels last."""
    head = net[-1]
    weights = {"head": head.weight[0].permute(1, 2, 0), "head_bias": head.bias}
    for layer in range(len(STRIDES)):
        fused = fuse_conv_bn_eval(*net[layer][:2])
        weights[f"kernel{layer}"] = fused.weight.permute(2, 3, 1, 0)
        weights[f"bias{layer}"] = fused.bias
    return {name: each.detach().contiguous().numpy() for name, each in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccp", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    split, rng = ccp.read_split(arguments.ccp), np.random.default_rng(0)
    net = train(views(split.train, VIEWS, rng), rng)
    save_file(weights_of(net), arguments.out)
    with torch.inference_mode():
        called = scores(net, views(split.validation, VALIDATION_VIEWS, rng)).numpy() > 0
    print(
        f"Called a person: {called[1::2].mean():.1%} of people, {called[::2].mean():.1%} of others"
    )


if __name__ == "__main__":
    main()
