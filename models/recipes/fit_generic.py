"""Make a built-in model, which new galleries get.

    python models/recipes/fit_generic.py ccp.zip models/generic-2 --market MARKET/bounding_box_train
    python models/recipes/fit_generic.py ccp.zip models/apache-1

It is the default preset's cues, fitted on pairs of made-up people under changing light, since
Market-1501's six cameras differ less than most sites' do.
"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import figures
from made_up_people import MadeUpPeople, Variety
from model_folder import write_folder
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.table import APACHE_TRANSFORMER, TRANSFORMER
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.matching.cues import token_rows
from reidserve.matching.learning.training import train
from reidserve.matching.presets import Group, Preset, blocks_of, preset
from reidserve.matching.saving import save

VARIETY = Variety(people=48, reordered=0, mixed=0, light=1, degraded=0.05, erased=0)
BATCHES = 20


def generic_preset(sources: Sources) -> Preset:
    """Nothing is weighed on validation, which could only favour the source's cameras."""
    default = preset("default", sources)
    network = TRANSFORMER if sources.research_weights else APACHE_TRANSFORMER
    tokens, heads = token_rows(network), default.groups["embedding"].blocks
    groups = {
        "Gaussians": Group(blocks_of("L", "strip Gaussians"), 0.9),
        "SCNCD": Group(blocks_of("L", "SCNCD"), 0.2),
        # The network knows these people, so a learned similarity alone would trust it too far.
        "network": Group(tokens),
        "network by cosine": Group(tokens, learned=False),
        "embedding": Group(tuple(replace(b, whitening=0.5) for b in heads), 2.2, learned=False),
    }
    return replace(
        default,
        groups=groups,
        representations={"all": tuple(groups)},
        dimension=88,
        validation_share=0,
        prior=None,
    )


def made_up_pairs(shares: Mapping[figures.Figures, float], scenery: Tensor) -> Dataset:
    torch.manual_seed(0)
    batch = MadeUpPeople(shares, scenery, VARIETY)
    images = torch.cat([batch().images for _ in range(BATCHES)])
    crops = list((255 * images).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy())
    return Dataset("made-up people", crops, Labels.of(*np.divmod(np.arange(len(crops)), 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--market", type=Path)
    args = parser.parse_args()

    sources = Sources(research_weights=bool(args.market))
    dataset = made_up_pairs(*figures.read(args.photos, args.market))
    trained = train(dataset, generic_preset(sources), Extractor(sources))
    write_folder(save(trained.matcher), args.output)


if __name__ == "__main__":
    main()
