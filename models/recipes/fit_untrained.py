"""Make the untrained built-in model, which uses no labels and only Apache-licensed weights.

    python models/recipes/fit_untrained.py ccp.zip models/untrained-1

It keeps the main components of each block over street photos, and compares them by cosine.
"""

import argparse
from pathlib import Path

import numpy as np

import ccp
from reidserve.cues.extractor import Extractor
from reidserve.matching.builtin import write_folder
from reidserve.matching.dcia import Dcia
from reidserve.matching.matcher import Matcher
from reidserve.matching.prefilter import Prefilter
from reidserve.matching.presets import blocks_of
from reidserve.matching.ranker import Aggregation, Ranker, Representation
from reidserve.matching.reduction import Reduction
from reidserve.matching.saving import save
from reidserve.matching.similarity import Similarity

DIMENSION, WHITENING = 48, 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    photos, rng = ccp.read_split(args.photos).train, np.random.default_rng(0)
    crops = [ccp.sample(p, photos, rng, moved=False, occluded=False).seen for p in photos]
    blocks = blocks_of("L", "C7", "DINOv2")
    names = {part.descriptor for block in blocks for part in block.parts}
    features = Extractor().extract(crops, len(crops), names)
    reduction = Reduction.fit(blocks, features, DIMENSION, WHITENING)
    cross = np.tile(np.eye(DIMENSION, dtype=np.float32) / len(blocks), (len(blocks), 1, 1))
    cosine = Similarity(cross, np.zeros_like(cross))
    representations = {"cosine": Representation(np.arange(len(blocks)), cosine)}
    ranker = Ranker(representations, Aggregation(("cosine",), 0), Dcia())
    prefilter = Prefilter.fit(cosine, reduction.transform(features))
    write_folder(save(Matcher(reduction, ranker, prefilter)), args.output)


if __name__ == "__main__":
    main()
