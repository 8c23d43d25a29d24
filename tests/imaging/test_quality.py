import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reidserve.datasets.synthetic import draw_person
from reidserve.imaging import person_check
from reidserve.imaging.geometry import resize
from reidserve.imaging.quality import MESSAGES, assess

PEOPLE = [draw_person(person, person % 4) for person in range(40)]


def codes(crop):
    return [notice.code for notice in assess(np.clip(crop, 0, 255).astype(np.uint8))]


def share(code, crops):
    return np.mean([code in codes(crop) for crop in crops])


def grey(crop):
    return crop.mean(axis=2, keepdims=True).repeat(3, axis=2)


def frame(height, width, seed):
    """A wall and a floor, with two people somewhere before them."""
    rng = np.random.default_rng(seed)
    pixels = np.full((height, width, 3), rng.integers(60, 200, 3), np.uint8)
    pixels[height // 2 :] //= 2
    for person in PEOPLE[seed : seed + 2]:
        top, left = rng.integers((height - 128, width - 48))
        pixels[top : top + 128, left : left + 48] = person
    return pixels


def test_ordinary_figures_have_no_warning():
    crops = [draw_person(person, person % 4, shot=1) for person in range(200)]
    assert np.mean([bool(assess(crop)) for crop in crops]) <= 0.02
    assert share("not_a_person", crops) == 0


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("grey", grey),
        ("tinted", lambda crop: grey(crop) * (1.1, 0.9, 0.7)),
        ("tinted", lambda crop: crop * (1, 0.7, 0.25)),
        ("dark", lambda crop: crop // 4),
        ("overexposed", lambda crop: crop + 160.0),
        ("low_contrast", lambda crop: crop // 5 + 100),
        ("tiny", lambda crop: resize(crop, 32, 12)),
        ("tiny", lambda crop: resize(crop, 16, 8)),
        ("blurred", lambda crop: cv2.GaussianBlur(crop, (0, 0), 2)),
        ("blurred", lambda crop: resize(resize(crop, 32, 12), 256, 128)),
        ("noisy", lambda crop: crop + np.random.default_rng(0).normal(0, 20, crop.shape)),
    ],
)
def test_a_poor_crop_gets_its_warning_and_is_still_a_person(code, spoil):
    crops = [spoil(crop) for crop in PEOPLE]
    assert share(code, crops) >= 0.9
    assert share("not_a_person", crops) <= 0.05


@pytest.mark.parametrize(
    "reshape",
    [
        lambda crop: resize(crop, 224, 224),
        lambda crop: resize(crop, 1024, 384),
        lambda crop: np.pad(crop, ((0, 0), (40, 40), (0, 0))),
        lambda crop: np.pad(crop, ((26, 26), (10, 10), (0, 0)), "edge"),
    ],
    ids=["stretched", "large", "padded", "loose"],
)
def test_a_person_in_another_shape_is_a_person(reshape):
    assert share("not_a_person", map(reshape, PEOPLE)) <= 0.05


@given(st.tuples(*[st.integers(0, 255)] * 3), st.integers(1, 300), st.integers(1, 300))
def test_one_colour_of_any_size_is_only_not_a_person(colour, height, width):
    assert codes(np.full((height, width, 3), colour)) == ["not_a_person"]


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: np.random.default_rng(seed).integers(0, 256, (128, 48, 3)),
        lambda seed: np.random.default_rng(seed).normal(12, 6, (128, 48, 3)),
        lambda seed: frame(480, 640, seed),
        lambda seed: frame(640, 360, seed),
        lambda seed: frame(512, 512, seed),
        lambda seed: np.hstack(PEOPLE[seed : seed + 2]),
        lambda seed: np.hstack(PEOPLE[seed : seed + 3]),
    ],
    ids=["static", "night", "landscape", "portrait", "square", "two people", "three people"],
)
def test_what_is_not_one_person_is_named(make):
    assert share("not_a_person", map(make, range(20))) >= 0.9


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 9))
def test_any_crop_is_assessed_and_left_as_it_is(height, width, seed):
    crop = resize(PEOPLE[seed], height, width)
    before = crop.copy()
    assert all(notice.message == MESSAGES[notice.code] for notice in assess(crop))
    assert np.array_equal(crop, before)


@pytest.mark.parametrize("stride", [1, 2])
def test_the_convolution_is_the_one_that_training_uses(stride):
    rng = np.random.default_rng(0)
    features, kernel = (rng.random(shape, np.float32) for shape in [(8, 3, 5), (3, 3, 5, 4)])
    inputs, weights = features.transpose(2, 0, 1), kernel.transpose(3, 2, 0, 1)
    expected = torch.conv2d(torch.tensor(inputs), torch.tensor(weights), None, stride, 1)
    found = person_check._convolve(features, kernel, stride)
    np.testing.assert_allclose(found, expected.permute(1, 2, 0), rtol=1e-5)
