import numpy as np
from numpy.testing import assert_allclose

from reidserve.imaging.cell_hog import cell_hog
from tests import crops
from tests.oracles import cell_hog as oracle


def test_agrees_with_its_twin():
    images = crops.varied()
    expected = np.stack([oracle.cell_hog(image) for image in images])
    # Squares are compared, since the root magnifies the rounding of a vote near zero.
    assert_allclose(cell_hog(images) ** 2, expected**2, rtol=1e-4, atol=1e-5)


def test_an_edge_between_equally_bright_colours_shows_in_chroma_alone():
    image = crops.flat((50, 150, 100))
    image[:, :, 24:] = (150, 50, 100)
    _, _, columns, channels = cell_hog(image).nonzero()
    assert set(columns) == {11, 12}
    assert set(channels) == {8}
