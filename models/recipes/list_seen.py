"""Write a checksum of each image that the shipped networks are trained on.

python models/recipes/list_seen.py MARKET/bounding_box_train
"""

import argparse
from pathlib import Path

import numpy as np

import market
from reidserve.cues.extractor import Extractor
from reidserve.cues.fingerprints import fingerprints
from reidserve.cues.networks.table import MARKET_IMAGES
from reidserve.cues.networks.weights import Sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    crops = market.read_training_set(parser.parse_args().images)[0].crops
    small = Extractor(Sources()).extract(crops, len(crops), ["thumbnail"])["thumbnail"]
    np.save(MARKET_IMAGES, np.unique(fingerprints(small)).astype(np.uint32))


if __name__ == "__main__":
    main()
