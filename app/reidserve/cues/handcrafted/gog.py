"""Gaussian of Gaussians, cue C7 (paper 3.3.3; Matsukawa et al., 2016).

Each 5×5 patch is a Gaussian of its pixels' features, embedded as a vector. Each of seven
overlapping strips is a Gaussian of its patches' vectors, embedded in the same way.

The patch kernels work on 32 patches at a time, one above another. The 64×24 grid of patches is
thus 48 groups: the upper and lower halves of each of 24 columns. No group spans two images.
"""

from collections.abc import Callable, Collection
from itertools import groupby

import numba
import numpy as np

from reidserve.arrays import Floats, Ints, Pixels
from reidserve.cues.handcrafted.gaussians import embed
from reidserve.cues.handcrafted.lanes import LANES, load, splat, store, total
from reidserve.cues.handcrafted.patches import require_standard_size
from reidserve.imaging import colour
from reidserve.imaging.geometry import HEIGHT, WIDTH
from reidserve.imaging.gradients import gradients

SIDE = 5
ROWS, COLUMNS = HEIGHT // 2, WIDTH // 2
STRIPS, STRIP_ROWS, STRIP_STEP = 7, 16, 8
DIRECTIONS = 4

LEAST_PATCH_TRACE = 0.01
LEAST_STRIP_TRACE = 1e-6
"""The authors set none. Row position alone keeps a strip's trace far above this."""

_SHARED = 1 + DIRECTIONS
"""Row position and the gradient come first among the features of every colour space."""

_COLOURS = {"rgb": (5, 6, 7), "lab": (8, 9, 10), "hsv": (11, 12, 13), "nrng": (14, 15)}
SPACES = tuple(_COLOURS)
_FEATURES = 16
_MEMBERS = {space: np.array([*range(_SHARED), *own]) for space, own in _COLOURS.items()}

_GROUPS_PER_COLUMN = ROWS // LANES
_GROUPS = COLUMNS * _GROUPS_PER_COLUMN

_CENTRED = np.exp(-((np.arange(COLUMNS) / COLUMNS - 0.5) ** 2) / (2 * 0.25**2)).astype(np.float32)
"""The authors' weight for the patches of each column."""


def _pixel_features(image: Pixels, spaces: Collection[str]) -> Floats:
    """Row position, four gradient directions and the channels of these colour spaces."""
    features = np.zeros((_FEATURES, HEIGHT, WIDTH), np.float32)
    features[0] = np.arange(HEIGHT)[:, None] / HEIGHT
    magnitude, turns = gradients(image[None])
    offset = turns - np.arange(DIRECTIONS, dtype=np.float32)[:, None, None] / DIRECTIONS
    closeness = np.maximum(1 - DIRECTIONS * np.abs(offset - np.rint(offset)), 0)
    features[1:_SHARED] = closeness * (magnitude / 255)
    converters = (colour.unit_rgb, colour.unit_lab, colour.unit_hsv, colour.unit_normalised_rgb)
    for convert, (space, own) in zip(converters, _COLOURS.items(), strict=True):
        if space in spaces:
            features[own[0] : own[-1] + 1] = convert(image).transpose(2, 0, 1)[: len(own)]
    return features


def _by_column(planes: Floats) -> Floats:
    """Pad (planes, 128, 48) with zeros and reorder it as (planes, x, y % 2, y // 2).

    The same pixel of vertically successive patches is then contiguous.
    """
    margin = SIDE // 2
    padded = np.zeros((len(planes), WIDTH + 2 * margin, 2, ROWS + margin), np.float32)
    padded[:, margin:-margin, :, 1:-1] = planes.reshape(-1, ROWS, 2, WIDTH).transpose(0, 3, 2, 1)
    return padded


_INSIDE = _by_column(np.ones((1, HEIGHT, WIDTH), np.float32))[0]


@numba.njit(cache=True, nogil=True)
def _patch_moments(features: Floats, inside: Floats, members: Ints) -> tuple[Floats, Floats]:
    """The mean and unbiased covariance of the `members` features over each patch, by group.

    Deviations are taken before products. Box sums of raw products would cancel, in float32, to an
    error near the ridge of a flat patch.
    """
    dimensions = len(members)
    means = np.empty((_GROUPS, dimensions, LANES), np.float32)
    covariances = np.empty((_GROUPS, dimensions, dimensions, LANES), np.float32)
    deviations = np.empty((dimensions, SIDE * SIDE, LANES), np.float32)
    for group in range(_GROUPS):
        left, top = 2 * (group // _GROUPS_PER_COLUMN), LANES * (group % _GROUPS_PER_COLUMN)
        count = splat(0)
        for x in range(SIDE):
            for y in range(SIDE):
                count += load(inside, (left + x, y % 2, top + y // 2))
        for i in range(dimensions):
            feature, mean = members[i], splat(0)
            for x in range(SIDE):
                for y in range(SIDE):
                    mean += load(features, (feature, left + x, y % 2, top + y // 2))
            mean /= count
            store(means, (group, i), mean)
            for x in range(SIDE):
                for y in range(SIDE):
                    at = (left + x, y % 2, top + y // 2)
                    deviation = load(features, (feature, *at)) - mean * load(inside, at)
                    store(deviations, (i, SIDE * x + y), deviation)
            for j in range(i + 1):
                scatter = splat(0)
                for pixel in range(SIDE * SIDE):
                    scatter += load(deviations, (i, pixel)) * load(deviations, (j, pixel))
                store(covariances, (group, i, j), scatter / (count - 1))
    return means, covariances


@numba.njit(cache=True, nogil=True)
def _strip_moments(
    patches: Floats, patch_weights: Floats, means: Floats, covariances: Floats, first_lane: int
) -> None:
    """Write each strip's weighted moments of (groups, d, 32) patch vectors into a lane."""
    dimensions = patches.shape[1]
    samples = STRIP_ROWS * COLUMNS
    deviations = np.empty((dimensions, samples), np.float32)
    for strip in range(STRIPS):
        lane = first_lane + strip
        weights = patch_weights[strip * STRIP_STEP :][:STRIP_ROWS].T.flatten()
        weights /= weights.sum()
        roots = np.sqrt(weights)
        for i in range(dimensions):
            for column in range(COLUMNS):
                for step in range(0, STRIP_ROWS, STRIP_STEP):
                    half, top = divmod(strip * STRIP_STEP + step, LANES)
                    for row in range(STRIP_STEP):
                        deviations[i, np.uint64(column * STRIP_ROWS + step + row)] = patches[
                            column * _GROUPS_PER_COLUMN + half, i, np.uint64(top + row)
                        ]
            weighted = splat(0)
            for at in range(0, samples, LANES):
                weighted += load(weights, (at,)) * load(deviations, (i, at))
            mean = means[0, i, lane] = total(weighted)
            for at in range(0, samples, LANES):
                store(deviations, (i, at), (load(deviations, (i, at)) - mean) * load(roots, (at,)))
            for j in range(i + 1):
                scatter = splat(0)
                for at in range(0, samples, LANES):
                    scatter += load(deviations, (i, at)) * load(deviations, (j, at))
                covariances[0, i, j, lane] = total(scatter)


def _embed_strips(spaces: list[Floats], weights: Floats) -> list[Floats]:
    """Describe the strips of colour spaces of one dimension, which share a group of lanes."""
    dimensions = spaces[0].shape[1]
    means = np.zeros((1, dimensions, LANES), np.float32)
    covariances = np.zeros((1, dimensions, dimensions, LANES), np.float32)
    starts = range(0, STRIPS * len(spaces), STRIPS)
    for patches, start in zip(spaces, starts, strict=True):
        _strip_moments(patches, weights, means, covariances, start)
    strips = embed(means, covariances, LEAST_STRIP_TRACE)[0].T
    return [strips[start : start + STRIPS].ravel() for start in starts]


def _patches(image: Pixels, spaces: list[str]) -> list[Floats]:
    features = _by_column(_pixel_features(image, spaces))
    return [
        embed(*_patch_moments(features, _INSIDE, _MEMBERS[space]), LEAST_PATCH_TRACE)
        for space in spaces
    ]


def _strips(patches: list[Floats], weights: Floats) -> list[Floats]:
    alike = groupby(patches, key=lambda each: each.shape[1])
    grid = np.broadcast_to(weights, (ROWS, COLUMNS)).astype(np.float32, order="C")
    return [strips for _, group in alike for strips in _embed_strips(list(group), grid)]


def gog(
    images: Pixels,
    weights: Callable[[int], Floats] = lambda _: _CENTRED,
    spaces: Collection[str] = SPACES,
) -> dict[str, Floats]:
    """Describe (images, 128, 48, 3) in these colour spaces, strip by strip from the top.

    "rgb", "lab" and "hsv" are (images, 7·1081), and "nrng" is (images, 7·703). Subtracting the
    training mean and normalising each, as the authors do, is left to the caller.

    `weights` may replace the authors' central ones with positive weights, (64, 24), for the patches
    of an image's number. It is called late, so that another thread can work them out meanwhile.
    """
    require_standard_size(images)
    wanted = [space for space in SPACES if space in spaces]
    each = (_strips(_patches(image, wanted), weights(at)) for at, image in enumerate(images))
    by_space = zip(*each, strict=True)
    return {space: np.stack(rows) for space, rows in zip(wanted, by_space, strict=True)}
