"""Golden descriptors: what each version of each cue gives for two drawn figures.

`python -m tests.cues.golden` records the cues and versions that are new. It changes no record.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

from reidserve.cues.descriptors import descriptor, descriptor_names
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources

FILE = Path(__file__).with_suffix(".npz")
"""It holds the figures too, so that drawing them otherwise does not count as changing a cue."""

PROJECTIONS = 48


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
    new = [name for name in descriptor_names() if key(name) not in records]
    np.savez_compressed(FILE, **records, **{key(n): projected(extractor, n, records) for n in new})
    print("Recorded:", *map(key, new), sep="\n")
