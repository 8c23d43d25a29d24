"""Converting between half and single precision, which OpenCV does many times as fast as NumPy."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Floats, Halves


def widen(numbers: Halves) -> Floats:
    """The same numbers in single precision, in an array of the same shape."""
    return _converted(numbers, np.empty(numbers.shape, np.float32), cv2.CV_32F)


def narrow(numbers: Floats | Halves) -> Halves:
    """The nearest numbers in half precision, in an array of the same shape."""
    return _converted(numbers, np.empty(numbers.shape, np.float16), cv2.CV_16F)


def _converted(numbers: NDArray[Any], result: NDArray[Any], depth: int) -> NDArray[Any]:
    if numbers.size > 4:  # OpenCV would take a shorter array for one pixel's channels.
        cv2.multiply(numbers.reshape(1, -1), (1,), result.reshape(1, -1), dtype=depth)
    else:
        result[...] = numbers
    return result
