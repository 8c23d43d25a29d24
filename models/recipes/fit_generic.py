"""Make the generic model that new galleries get, from Market-1501's training set alone.

    python models/recipes/fit_generic.py MARKET/bounding_box_train models/generic-1

It is the default preset's cues, on stripes of the people whom the networks were trained on. Every
image is lit and framed anew, since Market's six cameras differ less than most sites' do.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import market
from model_folder import write_folder
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.imaging.augmentation import recolour, reframe
from reidserve.matching.learning.pairs import sample_images
from reidserve.matching.learning.training import train
from reidserve.matching.presets import Group, Preset, blocks_of, preset
from reidserve.matching.saving import save


def generic_preset() -> Preset:
    """Nothing is weighed on validation, which could only favour Market's own cameras."""
    default = preset("default", Sources())
    # The network knows these people too well for a similarity to be learned on its tokens.
    tokens = tuple(replace(block, whitening=0.5) for block in blocks_of("L", "adapted DINOv2"))
    groups = {
        "GOG": Group(blocks_of("L", "GOG"), 0.7),
        "SCNCD": Group(blocks_of("L", "SCNCD"), 0.25),
        "DINOv2": Group(tokens, 2, learned=False),
        "embedding": replace(default.groups["embedding"], weight=1.7),
    }
    return replace(default, groups=groups, dimension=72, validation_share=0, prior=None)


def as_other_cameras(dataset: Dataset) -> Dataset:
    images, rng = sample_images(dataset.labels, 3000), np.random.default_rng(0)
    crops = [reframe(recolour(dataset.crops[image], rng), 128, 64, rng) for image in images]
    return Dataset(dataset.name, crops, dataset.labels.select(images))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    dataset = as_other_cameras(market.read_training_set(args.images)[0])
    trained = train(dataset, generic_preset(), Extractor(Sources()))
    write_folder(save(trained.matcher), args.output)


if __name__ == "__main__":
    main()
