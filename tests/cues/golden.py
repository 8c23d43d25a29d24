"""Golden descriptors: what each version of each cue gives for two drawn figures.

`python -m tests.cues.golden` records the cues and versions that are new. It changes no record.
"""

import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse

from reidserve.cues.descriptors import HANDCRAFTED, descriptor, learned_descriptors
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks import runtime
from reidserve.cues.networks.table import NETWORKS
from reidserve.cues.networks.weights import Sources
from reidserve.nets import cuda

FILE = Path(__file__).with_suffix(".npz")
"""It holds the figures too, so that drawing them otherwise does not count as changing a cue."""

NAMES = [*HANDCRAFTED, *learned_descriptors(NETWORKS)]
PROJECTIONS = 48


QUANTISED = {name for name in NAMES if re.search("dinov2|adapted|transformer", name)}
"""Cues whose activations are rounded to bytes, which magnifies the differences between processors
to some 5%. They are also recorded without that rounding, where a small change does show."""


class _CpuCalledCuda(str):
    type = "cuda"


@contextmanager
def on_torch():
    """An extractor that runs the networks as CUDA would, unrounded, but on the CPU."""
    with (
        patch.multiple(runtime, cuda_is_present=lambda: True, _session=None),
        patch.object(cuda, "best_device", lambda: _CpuCalledCuda("cpu")),
    ):
        yield Extractor(Sources())


def read():
    with np.load(FILE) as file:
        return dict(file)


def key(name):
    return f"{name} version {descriptor(name).version}"


def projected(extractor, name, records):
    """Random projections of a descriptor, (2, 48), which keep distances in little space."""
    matrix = extractor.extract([records["small figure"], records["large figure"]], 2, [name])[name]
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    # Unlike a Generator's, a RandomState's numbers are the same in every version of NumPy.
    random = np.random.RandomState(matrix.shape[1])
    signs = 2 * random.randint(2, size=(matrix.shape[1], PROJECTIONS), dtype=np.int8) - 1
    return matrix @ signs


if __name__ == "__main__":
    records, extractor = read(), Extractor(Sources())
    for name in NAMES:
        records.setdefault(key(name), projected(extractor, name, records))
    with on_torch() as unrounded:
        for name in QUANTISED:
            records.setdefault(f"{key(name)} unrounded", projected(unrounded, name, records))
    np.savez_compressed(FILE, **records)
