"""What the accuracy benchmarks share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from reidserve.arrays import Halves
from reidserve.cues.extractor import Extractor
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.reading import open_dataset
from reidserve.evaluation.ranking import rank_gallery
from reidserve.matching.matcher import Matcher
from reidserve.settings import read_settings


@contextmanager
def from_command_line(description: str) -> Iterator[tuple[Dataset, Extractor, int]]:
    """The data set named on the command line, an extractor, and the number of splits."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("data_set", type=Path, help="a folder or zip that `reid evaluate` reads")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    with open_dataset(arguments.data_set) as dataset:
        yield dataset, Extractor(read_settings().sources), arguments.splits


def rank1(matcher: Matcher, probes: Halves, gallery: Halves) -> float:
    """The percentage of probes that find the gallery image of their own number first."""
    firsts = [order[0] for order in rank_gallery(matcher, probes, gallery)]
    return float(100 * np.mean(firsts == np.arange(len(probes))))
