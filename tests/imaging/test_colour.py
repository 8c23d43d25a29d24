import colorsys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.imaging import colour

COLOURS = np.random.default_rng(0).integers(0, 256, (200, 3), np.uint8)


def convert(function, colours):
    return function(np.array(colours, np.uint8)[None, None])[0, 0]


def cielab(colours):
    """From the definitions of sRGB and CIELAB, with white at D65."""
    unit = colours / 255
    linear = np.where(unit > 0.04045, ((unit + 0.055) / 1.055) ** 2.4, unit / 12.92)
    to_xyz = np.array([[4124, 3576, 1805], [2126, 7152, 722], [193, 1192, 9505]])
    ratios = linear @ to_xyz.T / to_xyz.sum(axis=1)
    x, y, z = np.where(ratios > 0.008856, np.cbrt(ratios), 7.787 * ratios + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_grey_is_rec_601_luma():
    assert_allclose(convert(colour.grey, COLOURS), COLOURS @ [0.299, 0.587, 0.114], atol=0.51)


def test_hsv_agrees_with_the_standard_library():
    expected = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in COLOURS / 255])
    assert_allclose(convert(colour.unit_hsv, COLOURS), expected, atol=1e-5)
    errors = convert(colour.hsv, COLOURS) - expected * (256, 255, 255)
    assert np.abs((errors + 128) % 256 - 128).max() <= 1


def test_lab_agrees_with_its_definition():
    expected = cielab(COLOURS)
    assert_allclose(100 * convert(colour.unit_lab, COLOURS) - (0, 50, 50), expected, atol=0.5)
    levels = np.clip(expected * (2.55, 4, 4) + (0, 128, 128), 0, 255)
    # OpenCV's a and b are whole units, up to two out, and a unit is four levels.
    assert_allclose(convert(colour.lab, COLOURS), levels, atol=8)


@pytest.mark.parametrize(
    ("function", "rgb", "expected"),
    [
        (colour.normalised_rgb, (10, 30, 10), (51, 153, 51)),
        (colour.normalised_rgb, (255, 255, 255), (85, 85, 85)),
        (colour.normalised_rgb, (0, 0, 0), (85, 85, 85)),
        (colour.l1l2l3, (10, 20, 40), (18, 164, 73)),
        (colour.l1l2l3, (90, 90, 90), (85, 85, 85)),
    ],
)
def test_shares_worked_by_hand(function, rgb, expected):
    assert convert(function, [rgb]).tolist() == [list(expected)]


def test_l1l2l3_ignores_gain_and_highlights():
    dark = COLOURS // 4
    assert np.array_equal(convert(colour.l1l2l3, dark), convert(colour.l1l2l3, 2 * dark + 50))
