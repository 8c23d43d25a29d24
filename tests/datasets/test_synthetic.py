import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from reidserve.datasets.synthetic import draw_person, png_bytes

numbers = st.integers(0, 10**6)


@given(numbers, numbers, numbers)
def test_the_same_numbers_draw_the_same_crop(person, camera, shot):
    crop = draw_person(person, camera, shot)
    assert (crop.shape, crop.dtype) == ((128, 48, 3), np.uint8)
    np.testing.assert_array_equal(crop, draw_person(person, camera, shot))


@given(numbers, numbers)
def test_two_shots_are_not_near_duplicates(person, camera):
    first, second = (draw_person(person, camera, shot).astype(float) for shot in (0, 1))
    assert np.abs(first - second).mean() > 10


def test_clothes_tell_people_apart_within_a_camera():
    def clothes(person, shot):
        crop = draw_person(person, 0, shot)
        return np.concatenate([crop[rows, 20:28].mean((0, 1)) for rows in np.s_[30:55, 74:84]])

    first, second = (np.array([clothes(person, shot) for person in range(20)]) for shot in (0, 1))
    nearest = np.linalg.norm(first[:, None] - second, axis=2).argmin(1)
    assert (nearest == np.arange(20)).mean() >= 0.5


def test_png_bytes_lose_nothing():
    crop = draw_person(1, 2)
    np.testing.assert_array_equal(Image.open(io.BytesIO(png_bytes(crop))), crop)
