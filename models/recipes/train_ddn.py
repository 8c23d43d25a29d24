"""Train the foreground net on Clothing Co-Parsing, or measure the shipped one.

    python models/recipes/train_ddn.py ccp.zip --out models/ddn.safetensors
    python models/recipes/train_ddn.py ccp.zip --test

Training reports on the validation photos only. `--test` is the one use of the test photos.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

import ccp
from ccp import Photo, Sample
from reidserve.arrays import Bools
from reidserve.imaging.cell_hog import CELL
from reidserve.nets.ddn import DDN, foreground, hog_input, load_ddn

STEPS, BATCH = 5000, 16
LEARNING_RATE = 6e-3
MOVED_SHARE, OCCLUDED_SHARE = 0.5, 0.25
VIEWS = 4
"""Fixed random views of each held-out photo."""


def training_batch(photos: Sequence[Photo], rng: np.random.Generator) -> Sample:
    samples = []
    for index in rng.choice(len(photos), BATCH, replace=False):
        moved, occluded = rng.random() < MOVED_SHARE, rng.random() < OCCLUDED_SHARE
        samples.append(ccp.sample(photos[index], photos, rng, moved=moved, occluded=occluded))
    return ccp.collate(samples)


def fixed_views(photos: Sequence[Photo], *, occluded: bool) -> Sample:
    """Views on the photos' own backgrounds, framed alike with and without occlusion."""
    samples = [
        ccp.sample(photo, photos, np.random.default_rng(seed), moved=False, occluded=occluded)
        for seed, photo in enumerate(list(photos) * VIEWS)
    ]
    return ccp.collate(samples)


def cell_shares(masks: Bools) -> Tensor:
    """The share of each cell that a mask covers, (images, 1, 64, 24)."""
    return functional.avg_pool2d(torch.from_numpy(masks)[:, None].float(), CELL)


def loss(net: DDN, batch: Sample) -> Tensor:
    """One term for each stage, and one for the union of the parts, which is what gets used."""
    hog = hog_input(batch.seen)
    occluded = batch.hidden.any(axis=(1, 2))
    unoccluded = hog.clone()
    unoccluded[torch.as_tensor(occluded)] = hog_input(batch.unoccluded[occluded])
    with torch.autocast("cpu", torch.bfloat16):
        occlusion, completed, parts = net(hog.bfloat16())

    log_parts = parts.float().contiguous().log_softmax(dim=1)
    person_logit = log_parts[:, 1:].logsumexp(dim=1, keepdim=True) - log_parts[:, :1]
    labels = torch.from_numpy(batch.parts[:, ::CELL, ::CELL]).long()
    return (
        0.5
        * functional.binary_cross_entropy_with_logits(occlusion.float(), cell_shares(batch.hidden))
        + functional.mse_loss(completed.float(), unoccluded)
        + 0.3 * functional.nll_loss(log_parts, labels)
        + functional.binary_cross_entropy_with_logits(person_logit, cell_shares(batch.parts > 0))
    )


def mean_iou(predicted: Bools, truth: Bools) -> float:
    """Intersection over union in each image, averaged."""
    return float(
        ((predicted & truth).sum(axis=(1, 2)) / (predicted | truth).sum(axis=(1, 2))).mean()
    )


@torch.inference_mode()
def report_occlusion(net: DDN, views: Sample) -> None:
    """Print how well the first two stages find and fill the hidden cells."""
    seen, unoccluded = hog_input(views.seen), hog_input(views.unoccluded)
    occlusion, completed, _ = net(seen)
    hidden = cell_shares(views.hidden) > 0.5
    found = mean_iou((occlusion > 0)[:, 0].numpy(), hidden[:, 0].numpy())
    before, after = (
        (x - unoccluded).square().masked_select(hidden).mean() for x in (seen, completed)
    )
    print(f"hidden cells: IoU {found:.3f}, squared HOG error {before:.3f} -> {after:.3f}")


def report(net: DDN, photos: Sequence[Photo], training_photos: Sequence[Photo]) -> None:
    """Print the net's foreground IoU beside that of the training photos' mean mask."""
    rng = np.random.default_rng(0)
    mean_mask = np.mean([ccp.frame(photo, rng)[1] > 0 for photo in training_photos], axis=0) > 0.5
    for name, occluded in (("unoccluded", False), ("occluded", True)):
        views = fixed_views(photos, occluded=occluded)
        truth = views.parts > 0
        learned, fixed = (
            mean_iou(foreground(net, views.seen) > 0.5, truth),
            mean_iou(mean_mask, truth),
        )
        print(f"{name}: IoU {learned:.3f}, mean mask {fixed:.3f}", flush=True)
        if occluded:
            report_occlusion(net, views)


def train(photos: Sequence[Photo], steps: int) -> DDN:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    net = DDN()
    for weight in net.parameters():
        if weight.ndim == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.08, anneal_strategy="linear"
    )
    for step in range(1, steps + 1):
        value = loss(net, training_batch(photos, rng))
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {value.item():.3f}, {time.process_time():.0f} s", flush=True)
    return net.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("archive", type=Path, help="the path of ccp.zip")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path, help="train, and write the weights here")
    action.add_argument("--test", action="store_true", help="measure the shipped weights")
    parser.add_argument("--steps", type=int, default=STEPS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)

    split = ccp.read_split(arguments.archive)
    if arguments.test:
        report(load_ddn(), split.test, split.train)
        return
    net = train(split.train, arguments.steps)
    save_file({name: x.contiguous() for name, x in net.state_dict().items()}, arguments.out)
    report(net, split.validation, split.train)


if __name__ == "__main__":
    main()
