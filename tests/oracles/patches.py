"""The histograms of cues C1 to C4, one pixel and one patch at a time. Each takes one image."""

import math

import numpy as np

from reidserve.imaging.colour import grey


def pixel(rows, y, x):
    """An entry of nested lists, with the edges repeated."""
    return rows[min(max(y, 0), len(rows) - 1)][min(max(x, 0), len(rows[0]) - 1)]


def count(planes, bins):
    """log(1 + count) of each plane of codes in each 8×16 patch."""
    histograms = [
        np.bincount(plane[top : top + 8, left : left + 16].ravel(), minlength=bins)
        for top in range(0, 121, 4)
        for left in range(0, 33, 8)
        for plane in planes
    ]
    return np.log1p(np.concatenate(histograms))


def joint_codes(converted):
    return (converted // 32) @ np.array([64, 8, 1])


def joint(converted):
    return count([joint_codes(converted)], 512)


def marginal(converted):
    return count([converted[..., channel] // 16 for channel in range(3)], 16)


def hog(image):
    rows = grey(image).tolist()
    codes = np.zeros((128, 48), int)
    for y, x in np.ndindex(codes.shape):
        down = pixel(rows, y + 1, x) - pixel(rows, y - 1, x)
        right = pixel(rows, y, x + 1) - pixel(rows, y, x - 1)
        codes[y, x] = round(math.degrees(math.atan2(down, right)) % 180 / 22.5) % 8
    return count([codes], 8)


def siltp_codes(levels, radius):
    rows = levels.tolist()
    codes = np.zeros(levels.shape, int)
    for y, x in np.ndindex(levels.shape):
        around = [(y, x + radius), (y - radius, x), (y, x - radius), (y + radius, x)]
        for digit, at in enumerate(around):
            if 10 * pixel(rows, *at) < 7 * rows[y][x]:
                codes[y, x] += 3**digit
            elif 10 * pixel(rows, *at) > 13 * rows[y][x]:
                codes[y, x] += 2 * 3**digit
    return codes


def siltp(image):
    return count([siltp_codes(grey(image), radius) for radius in (3, 5)], 81)
