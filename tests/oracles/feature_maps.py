"""The polynomial feature maps, built in full as the paper writes them."""

import numpy as np


def phi(a, b):
    """φ_M and φ_B of one pair in one block."""
    return np.stack([np.outer(a - b, a - b), np.outer(a, b) + np.outer(b, a)])


class ExplicitMaps:
    """A stand-in for `FeatureMaps` that holds every Φ_i, (pairs, 2, blocks, d, d)."""

    def __init__(self, left, right, contrast, weights):
        pairs, blocks, d = left.shape
        self.maps = np.empty((pairs, 2, blocks, d, d), np.float32)
        for block in range(blocks):
            a, b = left[:, block], right[:, block]
            # φ is quadratic, so a weighted sum over j needs only these sums of b_j and b_j·b_jᵀ.
            mixed = a[:, :, None] * (contrast @ b)[:, None, :]
            squares = (contrast @ (b[:, :, None] * b[:, None, :]).reshape(pairs, -1)).reshape(
                -1, d, d
            )
            bilinear = mixed + mixed.mT
            self.maps[:, 0, block] = weights[block] * (squares - bilinear)
            self.maps[:, 1, block] = weights[block] * bilinear
        self.rows = self.maps.reshape(pairs, -1)

    def gram(self):
        return self.rows @ self.rows.T

    def inner(self, w):
        return self.rows @ w.ravel()

    def combine(self, alpha):
        return (alpha @ self.rows).reshape(self.maps.shape[1:])
