"""Time the `paper` preset's training against the same training on explicit feature maps.

    python -m benchmarks.training viper.zip

Both runs start from raw descriptors of split 0's training half, and do PCA, twelve representations,
DCIA and best-n. Times are process CPU time, after a first training that loads the kernels and does
not count. The exit status is 1 if the target is missed.
"""

import time
from unittest.mock import patch

import numpy as np

from benchmarks.common import from_command_line
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.dataset import Dataset
from reidserve.evaluation.described import Described
from reidserve.matching.learning import admm
from reidserve.matching.learning.feature_maps import FeatureMaps
from reidserve.matching.presets import preset
from reidserve.progress import silent
from tests.oracles.feature_maps import ExplicitMaps

TARGET = 5.0


def measure(dataset: Dataset, extractor: Extractor) -> float:
    paper = preset("paper", Sources())
    described = Described.of(dataset, paper.descriptors, extractor, silent)
    described.train(described.split(0), paper)
    seconds, learned = [], []
    for maps in (FeatureMaps, ExplicitMaps):
        with patch.object(admm, "FeatureMaps", maps):
            start = time.process_time()
            trained = described.train(described.split(0), paper)
            seconds.append(time.process_time() - start)
        learned.append(trained.matcher.ranker.members["F3"].similarity.cross)
        print(f"{maps.__name__}: {seconds[-1]:.1f} s for {len(trained.people)} people")
    error = np.linalg.norm(learned[0] - learned[1]) / np.linalg.norm(learned[1])
    ratio = seconds[1] / seconds[0]
    print(f"{ratio:.1f} times as fast (target {TARGET:.0f}). F3's matrices differ by {error:.0e}.")
    return ratio


if __name__ == "__main__":
    with from_command_line(__doc__) as (data, cues, _):
        raise SystemExit(measure(data, cues) < TARGET)
