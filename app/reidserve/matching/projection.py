"""Multiplying by a matrix that is held in half precision.

Reducing a few images takes as long as reading the projections from memory. BLAS would need them in
single precision, at twice the size, and would also copy them for every batch.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic
from numpy.typing import NDArray

from reidserve.arrays import Floats

_RUN = 2048
"""How many numbers of each image are taken at a time, so that they stay in the cache."""


@intrinsic
def _value(_: Any, bits: Any) -> Any:
    """The finite half-precision number that has these 16 bits, in single precision."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        single, word = ir.FloatType(), ir.IntType(32)
        if "+f16c" in context.codegen().magic_tuple()[2]:
            return builder.fpext(builder.bitcast(values[0], ir.HalfType()), single)
        # Without that instruction, LLVM may call a library that Numba does not link.
        moved = builder.and_(builder.shl(builder.sext(values[0], word), word(13)), word(0x8FFFE000))
        return builder.fmul(builder.bitcast(moved, single), single(2.0**112))

    return numba.float32(numba.int16), generate


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _products(rows: Floats, length: float, axes: NDArray[np.int16]) -> Floats:
    """Takes two rows and four axes at a time. The last ones are repeated to make up the count."""
    last_row, last_axis = len(rows) - 1, len(axes) - 1
    sums = np.zeros((len(rows) + 1, len(axes) + 3), np.float32)
    for start in range(0, rows.shape[1], _RUN):
        run = slice(start, start + _RUN)
        for axis in range(0, len(axes), 4):
            a, b = axes[axis][run], axes[min(axis + 1, last_axis)][run]
            c, d = axes[min(axis + 2, last_axis)][run], axes[min(axis + 3, last_axis)][run]
            for row in range(0, len(rows), 2):
                x, y = rows[row][run], rows[min(row + 1, last_row)][run]
                xa = xb = xc = xd = ya = yb = yc = yd = np.float32(0)
                for at in range(len(x)):
                    xa, ya = xa + x[at] * _value(a[at]), ya + y[at] * _value(a[at])
                    xb, yb = xb + x[at] * _value(b[at]), yb + y[at] * _value(b[at])
                    xc, yc = xc + x[at] * _value(c[at]), yc + y[at] * _value(c[at])
                    xd, yd = xd + x[at] * _value(d[at]), yd + y[at] * _value(d[at])
                for place, pair in enumerate(((xa, ya), (xb, yb), (xc, yc), (xd, yd))):
                    sums[row, axis + place] += pair[0]
                    sums[row + 1, axis + place] += pair[1]
    for row in range(len(rows)):
        square = np.float32(0)
        for at in range(rows.shape[1]):
            square += rows[row, at] * rows[row, at]
        factor = length / max(np.sqrt(square), 1e-12)
        for axis in range(len(axes)):
            sums[row, axis] *= factor
    return sums[: len(rows), : len(axes)]


def project(rows: Floats, length: float, projection: NDArray[Any]) -> Floats:
    """Bring rows, (images, numbers), to a length and multiply them by (numbers, components).

    A row of zeros stays so. The projection is copied unless it is halves in Fortran's order.
    """
    if rows.shape[1] != len(projection):
        raise ValueError(f"expected rows of {len(projection)} numbers, got {rows.shape[1]}")
    axes = np.ascontiguousarray(projection.T, np.float16).view(np.int16)
    return np.asarray(_products(np.ascontiguousarray(rows, np.float32), float(length), axes))
