"""Warnings about a crop that is poor, or is not one person. docs/crop-quality.md has their rates.

A crop is measured at the size that the cues work at, since a flaw that resizing removes does no
harm. Levels run from 0 to 255.
"""

import cv2
import numba
import numpy as np

from reidserve.arrays import Doubles, Floats, Pixels
from reidserve.imaging.geometry import resize
from reidserve.imaging.person_check import person_score
from reidserve.records.search import Notice

MESSAGES = {
    "not_a_person": (
        "This does not look like one person. Cut out one person from head to foot, or send a box "
        "around them."
    ),
    "tiny": (
        "The crop is too small to show much detail. Use a shot in which the person is nearer, or "
        "the camera's full resolution."
    ),
    "dark": "The crop is very dark, so colours are hard to tell apart. Use a better lit shot.",
    "overexposed": "Much of the crop is washed out to white. Use a shot with less glare.",
    "low_contrast": "The crop has very little contrast, as in fog. Use a clearer shot.",
    "grey": (
        "The crop has no colour, as from a night camera, and matching relies on the colour of "
        "clothes. Use a colour shot if there is one."
    ),
    "tinted": (
        "One colour tints the whole crop and hides the colour of the clothes. Use a shot in whiter "
        "light, or check the camera's white balance."
    ),
    "blurred": "The crop is blurred, or was enlarged from a small one. Use a sharper shot.",
    "noisy": "The crop is very grainy. Use a better lit shot.",
}

_LEAST_COARSE_DEVIATION, _LEAST_COARSE_SHARE = 1.5, 0.3
LANDSCAPE_ASPECT, FRAME_ASPECT, TALLEST_SQUARED_CROP = 1.2, 0.55, 256
_LEAST_SCORE, _LEAST_SCORE_OF_FRAME = -3.5, -1.0
_LEAST_HEIGHT, _LEAST_WIDTH = 48, 16
_DARK_HIGHLIGHTS = 90
_WHITE, _MOST_WHITE_SHARE, _BRIGHT_SHADOWS = 245, 0.35, 150
_LEAST_CONTRAST = 55
_LEAST_CHROMA = 0.5
_LEAST_BALANCE = 0.5
_LEAST_SECOND_COLOUR = 1.0
_LEAST_SHARPNESS = 1.24
_MOST_NOISE = 7.5


def assess(crop: Pixels) -> list[Notice]:
    """The warnings about an RGB crop of any size, gravest first. Most crops have none."""
    height, width, _ = crop.shape
    pixels = resize(crop)
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    if _featureless(grey) or not _passes_for_person(pixels, height, width):
        return [Notice(code="not_a_person", message=MESSAGES["not_a_person"])]
    tiny = height < _LEAST_HEIGHT or width < _LEAST_WIDTH
    exposure = _exposure_flaw(grey)
    codes = (
        "tiny" if tiny else None,
        exposure,
        _colour_flaw(pixels, grey, well_exposed=not exposure),
        None if tiny else _detail_flaw(grey.astype(np.float32)),
    )
    return [Notice(code=code, message=MESSAGES[code]) for code in codes if code]


def shows_one_person(crop: Pixels) -> bool:
    return all(warning.code != "not_a_person" for warning in assess(crop))


def _featureless(grey: Pixels) -> bool:
    """Whether averaging over blocks of 8×8 pixels leaves next to nothing: one colour, or static."""
    coarse, fine = (cv2.meanStdDev(each)[1].item() for each in (resize(grey, 16, 6), grey))
    return bool(coarse < max(_LEAST_COARSE_DEVIATION, _LEAST_COARSE_SHARE * fine))


def _passes_for_person(pixels: Pixels, height: int, width: int) -> bool:
    """`height` and `width` are those before resizing. A camera frame's shape raises the bar."""
    if width > LANDSCAPE_ASPECT * height:
        return False
    like_frame = width > (FRAME_ASPECT if height > TALLEST_SQUARED_CROP else 1) * height
    return person_score(pixels) >= (_LEAST_SCORE_OF_FRAME if like_frame else _LEAST_SCORE)


@numba.njit(cache=True, nogil=True)
def _level_range(channel: Pixels) -> tuple[int, int]:
    """The 2nd and 98th percentiles of one channel."""
    counts = np.zeros(256, np.int32)
    for y, x in np.ndindex(channel.shape):
        counts[channel[y, x]] += 1
    below = low = high = 0
    for count in counts:
        below += int(count)
        low += below < 0.02 * channel.size
        high += below < 0.98 * channel.size
    return low, high


def _exposure_flaw(grey: Pixels) -> str | None:
    shadows, highlights = _level_range(grey)
    if highlights < _DARK_HIGHLIGHTS:
        return "dark"
    white_share = np.count_nonzero(grey >= _WHITE) / grey.size
    if white_share > _MOST_WHITE_SHARE or shadows > _BRIGHT_SHADOWS:
        return "overexposed"
    return "low_contrast" if highlights - shadows < _LEAST_CONTRAST else None


def _colour_flaw(pixels: Pixels, grey: Pixels, well_exposed: bool) -> str | None:
    if cv2.norm(pixels, cv2.merge([grey] * 3), cv2.NORM_L1) < _LEAST_CHROMA * pixels.size:
        return "grey"
    # Under white light, something in the crop is bright in each channel.
    highlights = [_level_range(pixels[..., channel])[1] for channel in range(3)]
    if min(highlights) < _LEAST_BALANCE * max(highlights):
        return "tinted"
    # Poor exposure leaves little colour in any crop, and has its own warning.
    return "tinted" if well_exposed and _shades_of_one_colour(pixels) else None


def _shades_of_one_colour(pixels: Pixels) -> bool:
    """Whether the colours lie on a line, as in sepia. Clipped pixels bend it, and are left out."""
    count, sums, products = _unclipped_moments(pixels[::4, ::2])
    if not count:
        return False
    _, variances, _ = cv2.eigen(products / count - np.outer(sums, sums) / count**2)
    return bool(variances[1, 0] < _LEAST_SECOND_COLOUR**2)


@numba.njit(cache=True, nogil=True)
def _unclipped_moments(pixels: Pixels) -> tuple[int, Doubles, Doubles]:
    """The number of pixels below white, the sums of their channels, and of their products."""
    count, sums, products = 0, np.zeros(3), np.zeros((3, 3))
    for y, x in np.ndindex(pixels.shape[:2]):
        if max(pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]) < _WHITE:
            count += 1
            for i in range(3):
                sums[i] += pixels[y, x, i]
                for j in range(3):
                    products[i, j] += float(pixels[y, x, i]) * pixels[y, x, j]
    return count, sums, products


def _detail_flaw(grey: Floats) -> str | None:
    # Immerkær's (1996) mask cancels edges along either axis, and multiplies white noise by 6.
    bend = np.array([1, -2, 1], np.float32)
    residuals = np.abs(cv2.sepFilter2D(grey, -1, bend, bend))
    # Half of a normal distribution lies within 0.6745 deviations.
    if np.count_nonzero(residuals > 6 * 0.6745 * _MOST_NOISE) > residuals.size / 2:
        return "noisy"
    # Blurring takes much from a sharp crop's edges, and little from edges that are soft already.
    softened = np.asarray(cv2.GaussianBlur(grey, (7, 7), 1), np.float32)
    return "blurred" if _edge_strength(grey) < _LEAST_SHARPNESS * _edge_strength(softened) else None


def _edge_strength(grey: Floats) -> float:
    """The root of the summed squares of the differences between neighbouring pixels."""
    return float(np.hypot(cv2.norm(grey[1:], grey[:-1]), cv2.norm(grey[:, 1:], grey[:, :-1])))
