"""Make the generic model that new galleries get, from Market-1501's training set alone.

    python models/recipes/fit_generic.py MARKET/bounding_box_train models/generic-1

It is the default preset on the stripes of the fusion net's training people. Every image is lit and
framed anew, since Market's six cameras differ less than most sites' do.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import market
from reidserve.cues.extractor import Extractor
from reidserve.cues.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.imaging.augmentation import recolour, reframe
from reidserve.matching.builtin import write_folder
from reidserve.matching.pairs import sample_images
from reidserve.matching.presets import Preset, preset
from reidserve.matching.saving import save
from reidserve.matching.training import train


def generic_preset() -> Preset:
    """Nothing is weighed on validation, which could only favour Market's own cameras."""
    default = preset("default", Sources())
    groups = {
        name: replace(group, blocks=group.blocks[1:]) if group.learned else group
        for name, group in default.groups.items()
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
