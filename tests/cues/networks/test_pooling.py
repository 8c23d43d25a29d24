import numpy as np

from reidserve.cues.networks.pooling import BACKGROUND, band_shares, cell_weights

CELLS = np.arange(8.0)


def test_each_band_is_the_mean_of_its_own_rows():
    means = band_shares(cell_weights(np.zeros((1, 8, 4)), 4, 2), 2) @ CELLS
    np.testing.assert_allclose(means, [[1.5, 5.5]])


def test_the_background_barely_counts():
    masks = np.zeros((1, 8, 4))
    masks[..., :2] = 1
    means = band_shares(cell_weights(masks, 4, 2), 4) @ CELLS
    np.testing.assert_allclose(means[0], CELLS[::2] + BACKGROUND / (1 + 2 * BACKGROUND))
