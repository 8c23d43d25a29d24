"""Make the untrained built-in model, which uses no labels and only Apache-licensed weights.

    python models/recipes/fit_untrained.py ccp.zip models/untrained-1

It keeps the main components of each block over street photos, and compares them by cosine.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import ccp
from model_folder import write_folder
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import blocks_of
from reidserve.matching.ranking.dcia import Dcia
from reidserve.matching.ranking.prefilter import Prefilter
from reidserve.matching.ranking.ranker import Aggregation, Member, Ranker
from reidserve.matching.ranking.similarity import Similarity
from reidserve.matching.reduction import Reduction
from reidserve.matching.saving import save

DIMENSION, WHITENING = 48, 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    photos, rng = ccp.read_split(args.photos).train, np.random.default_rng(0)
    crops = [ccp.sample(p, photos, rng, moved=False, occluded=False).seen for p in photos]
    blocks = [replace(block, whitening=WHITENING) for block in blocks_of("L", "GOG", "DINOv2")]
    names = {part.descriptor for block in blocks for part in block.parts}
    features = Extractor(Sources()).extract(crops, len(crops), names)
    reduction = Reduction.fit(blocks, features, DIMENSION)
    cosine = Similarity.cosine(*reduction.shape)
    members = {"cosine": Member(np.arange(len(blocks)), cosine)}
    ranker = Ranker(members, {"cosine": {"cosine": 1.0}}, Aggregation(("cosine",), 0), Dcia())
    prefilter = Prefilter.fit(cosine, reduction.transform(features))
    write_folder(save(Matcher(reduction, ranker, prefilter)), args.output)


if __name__ == "__main__":
    main()
