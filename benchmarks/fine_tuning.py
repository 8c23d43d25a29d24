"""Rank-1 on split 0 with and without fine-tuning the network.

python -m benchmarks.fine_tuning CUHK01
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import from_command_line, rank1
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN
from reidserve.evaluation.described import Described
from reidserve.matching.learning.fine_tuning import train_with_fine_tuning
from reidserve.matching.learning.training import train
from reidserve.matching.presets import preset
from reidserve.progress import silent


def measure(dataset: Dataset, extractor: Extractor) -> None:
    described, default = Described.of(dataset, (), extractor, silent), preset("default", Sources())
    split, person = described.split(0), dataset.labels.person
    taught = np.isin(person, described.labels.person[split.train])
    training = replace(
        dataset, labels=replace(dataset.labels, person=np.where(taught, person, UNKNOWN))
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, run in {
            "As shipped": lambda: train(training, default, extractor),
            "Fine-tuned": lambda: train_with_fine_tuning(
                training, default, extractor, Path(folder, "net")
            ),
        }.items():
            start = time.process_time()
            matcher = run().matcher
            seconds = time.process_time() - start
            probes, gallery = (
                matcher.describe((dataset.crops[i] for i in described.images[side]), extractor)
                for side in (split.probes, split.gallery)
            )
            print(
                f"{name}: rank-1 {rank1(matcher, probes, gallery):.1f}, {seconds:.0f} CPU seconds"
            )


if __name__ == "__main__":
    with from_command_line(__doc__) as (data, cues, _):
        measure(data, cues)
