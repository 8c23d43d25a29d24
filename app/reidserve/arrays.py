"""Names for the array types that cross package boundaries."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An RGB crop, (height, width, 3), or a stack of equally sized ones."""

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Halves = NDArray[np.float16]
