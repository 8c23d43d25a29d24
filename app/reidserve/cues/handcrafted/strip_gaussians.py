"""GOG with one level of Gaussians instead of two, for a fraction of its time.

GOG spends its time on a matrix logarithm for each of 1,536 patches, in each colour space. Here
each of its seven strips is two Gaussians of 16 features of its pixels, embedded as GOG's are:

- The first has all of GOG's pixel features: the row, four gradient directions, and the channels of
  RGB, CIELAB, HSV and normalised rg.
- The second stands for GOG's patches. It has the row, the distance from the middle column, the
  mean and spread of CIELAB and the mean gradients over the 5×5 patch, and the contrast with the
  four neighbours that SILTP compares.

Each pixel counts as far as a mask says that it shows the person.
"""

import numba
import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted.gaussians import embed
from reidserve.cues.handcrafted.lanes import LANES, load, splat, store, total
from reidserve.cues.handcrafted.patches import require_standard_size
from reidserve.imaging import colour
from reidserve.imaging.geometry import HEIGHT, WIDTH

STRIPS = 7
FEATURES = 16
NEIGHBOUR_DISTANCE = 3

LEAST_TRACE = 1e-3
"""Row position alone keeps a strip's trace above this."""

BACKGROUND = 0.03
"""What the background still weighs, so that a strip with no person in it has a mean."""

_BANDS = STRIPS + 1
"""A strip is two successive bands."""

_OFFSETS = ((np.arange(WIDTH) + 0.5) / WIDTH - 0.5).astype(np.float32)

_F = np.float32


@numba.njit(cache=True, nogil=True)
def _padded(plane: Floats, margin: int) -> Floats:
    """The plane with its edges repeated."""
    padded = np.empty((HEIGHT + 2 * margin, WIDTH + 2 * margin), np.float32)
    for y in range(len(padded)):
        source, row = plane[min(max(y - margin, 0), HEIGHT - 1)], padded[y]
        inner = row[margin:]
        for x in range(WIDTH):
            inner[x] = source[x]
        for x in range(margin):
            row[x], inner[WIDTH + x] = source[0], source[WIDTH - 1]
    return padded


@numba.njit(cache=True, nogil=True)
def _patch_means(plane: Floats, means: Floats) -> None:
    """Write the mean of the 5×5 patch around each pixel."""
    padded, sums = _padded(plane, 2), np.empty(WIDTH + 4, np.float32)
    for y in range(HEIGHT):
        for x in range(WIDTH + 4):
            sums[x] = padded[y, x] + padded[y + 1, x] + padded[y + 2, x] + padded[y + 3, x]
            sums[x] += padded[y + 4, x]
        for x in range(WIDTH):
            means[y, x] = (sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4]) / _F(25)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _pixel_features(rgb: Pixels, lab: Floats, hsv: Pixels, planes: Floats) -> None:
    """Write the first Gaussian's features, (16, 128, 48)."""
    for y in range(HEIGHT):
        for x in range(WIDTH):
            planes[0, y, x] = _F(y) / _F(HEIGHT)
            for channel in range(3):
                planes[5 + channel, y, x] = _F(rgb[y, x, channel]) * _F(1 / 255)
                planes[8 + channel, y, x] = lab[y, x, channel]
                planes[11 + channel, y, x] = _F(hsv[y, x, channel]) * _F(1 / 255)
    lightness = _padded(planes[8], 1)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            right = lightness[y + 1, x + 2] - lightness[y + 1, x]
            down = lightness[y + 2, x + 1] - lightness[y, x + 1]
            planes[1, y, x], planes[2, y, x] = max(right, _F(0)), max(down, _F(0))
            planes[3, y, x], planes[4, y, x] = max(-right, _F(0)), max(-down, _F(0))
            # A trace of white makes black count as grey.
            whole = planes[5, y, x] + planes[6, y, x] + planes[7, y, x] + _F(3e-4)
            planes[14, y, x] = (planes[5, y, x] + _F(1e-4)) / whole
            planes[15, y, x] = (planes[6, y, x] + _F(1e-4)) / whole


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _patch_features(pixels: Floats, planes: Floats) -> None:
    """Write the second Gaussian's features, given the first's. Roots stand for GOG's logarithm."""
    for channel in range(3):
        mean, spread = planes[2 + channel], planes[5 + channel]
        _patch_means(pixels[8 + channel], mean)
        _patch_means(pixels[8 + channel] * pixels[8 + channel], spread)
        for y in range(HEIGHT):
            for x in range(WIDTH):
                variance = spread[y, x] - mean[y, x] * mean[y, x] + _F(2e-5)
                spread[y, x] = np.sqrt(np.sqrt(np.sqrt(variance)))
    # The contrast is tanh(3·log(neighbour / centre)), which sixth powers give without either.
    level = pixels[8] + _F(0.05)
    cube = level * level * level
    far = NEIGHBOUR_DISTANCE
    powers = _padded(cube * cube, far)
    for side, (top, left) in enumerate(((far, 2 * far), (2 * far, far), (far, 0), (0, far))):
        slope, contrast = planes[8 + side], planes[12 + side]
        _patch_means(pixels[1 + side], slope)
        for y in range(HEIGHT):
            centre, neighbour = powers[y + far][far:], powers[y + top][left:]
            for x in range(WIDTH):
                slope[y, x] = _F(0.5) * np.sqrt(np.sqrt(slope[y, x] + _F(0.003)))
                contrast[y, x] = _F(0.1) * (neighbour[x] - centre[x]) / (neighbour[x] + centre[x])
    for y in range(HEIGHT):
        for x in range(WIDTH):
            planes[0, y, x], planes[1, y, x] = pixels[0, y, x], abs(_OFFSETS[x])


@numba.njit(cache=True, nogil=True)
def _strip_moments(
    planes: Floats, weights: Floats, means: Floats, covariances: Floats, first_lane: int
) -> None:
    """Write each strip's moments into a lane, as `embed` takes them. `weights` is by band."""
    size, masses = weights.shape[1], weights.sum(axis=1)
    bands = planes.reshape(FEATURES, _BANDS, size)
    deviations = np.empty((FEATURES, size), np.float32)
    centres = np.empty((_BANDS, FEATURES), np.float32)
    scatters = np.empty((_BANDS, FEATURES, FEATURES), np.float32)
    for band in range(_BANDS):
        shares = weights[band] / masses[band]
        roots = np.sqrt(shares)
        for i in range(FEATURES):
            weighted = splat(0)
            for at in range(0, size, LANES):
                weighted += load(shares, (at,)) * load(bands, (i, band, at))
            mean = centres[band, i] = total(weighted)
            for at in range(0, size, LANES):
                store(deviations, (i, at), (load(bands, (i, band, at)) - mean) * load(roots, (at,)))
            for j in range(i + 1):
                scatter = splat(0)
                for at in range(0, size, LANES):
                    scatter += load(deviations, (i, at)) * load(deviations, (j, at))
                scatters[band, i, j] = total(scatter)
    for strip in range(STRIPS):
        lane, upper, lower = first_lane + strip, centres[strip], centres[strip + 1]
        above = masses[strip] / (masses[strip] + masses[strip + 1])
        below = _F(1) - above
        for i in range(FEATURES):
            means[0, i, lane] = above * upper[i] + below * lower[i]
            for j in range(i + 1):
                within = above * scatters[strip, i, j] + below * scatters[strip + 1, i, j]
                between = (upper[i] - lower[i]) * (upper[j] - lower[j]) * above * below
                covariances[0, i, j, lane] = within + between


def strip_gaussians(images: Pixels, masks: Floats) -> tuple[Floats, Floats]:
    """Describe (images, 128, 48, 3) by its pixels and by its patches, each (images, 7·153)."""
    require_standard_size(images)
    pixels, patches = np.empty((2, FEATURES, HEIGHT, WIDTH), np.float32)
    means = np.zeros((1, FEATURES, LANES), np.float32)
    covariances = np.zeros((1, FEATURES, FEATURES, LANES), np.float32)
    described = []
    weights = (masks + _F(BACKGROUND)).reshape(len(images), _BANDS, -1)
    for rgb, lab, hsv, own in zip(
        images, colour.unit_lab(images), colour.hsv(images), weights, strict=True
    ):
        _pixel_features(rgb, lab, hsv, pixels)
        _patch_features(pixels, patches)
        _strip_moments(pixels, own, means, covariances, 0)
        _strip_moments(patches, own, means, covariances, STRIPS)
        described.append(embed(means, covariances, LEAST_TRACE)[0].T[: 2 * STRIPS].reshape(2, -1))
    first, second = np.stack(described, axis=1)
    return first, second
