"""GOG in batched NumPy and float64: box sums for the moments, and LAPACK for the logarithms."""

import numpy as np

from reidserve.imaging import colour


def embed(means, covariances, least_trace):
    """Embed Gaussians given as (..., d) means and (..., d, d) covariances."""
    d = means.shape[-1]
    trace = np.maximum(np.trace(covariances, axis1=-2, axis2=-1), least_trace)
    joined = np.ones((*means.shape[:-1], d + 1, d + 1))
    joined[..., :d, :d] = covariances + 0.001 * trace[..., None, None] * np.eye(d)
    joined[..., :d, :d] += means[..., :, None] * means[..., None, :]
    joined[..., :d, d] = joined[..., d, :d] = means
    values, vectors = np.linalg.eigh(joined)
    logs = np.log(values)
    logs -= logs.mean(axis=-1, keepdims=True)  # The joined matrix has the covariance's determinant.
    logarithm = (vectors * logs[..., None, :]) @ vectors.swapaxes(-1, -2)
    rows, columns = np.triu_indices(d + 1)
    return logarithm[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def position_and_gradient(image):
    grey = np.pad(colour.grey(image), 1, mode="edge") / 255
    down, right = grey[2:, 1:-1] - grey[:-2, 1:-1], grey[1:-1, 2:] - grey[1:-1, :-2]
    lower, upper_share = np.divmod(np.arctan2(down, right)[..., None] / (np.pi / 2), 1)
    directions = np.arange(4)
    shares = (1 - upper_share) * (lower % 4 == directions)
    shares += upper_share * ((lower + 1) % 4 == directions)
    rows = np.indices(down.shape)[0] / len(down)
    return np.dstack([rows, np.hypot(down, right)[..., None] * shares])


def patch_sums(values):
    """Sum over the 5×5 patch around every second pixel, clipped at the edges."""
    padded = np.pad(values, [(2, 2), (2, 2)] + [(0, 0)] * (values.ndim - 2))
    rows = sum(padded[y : y + 128 : 2] for y in range(5))
    return sum(rows[:, x : x + 48 : 2] for x in range(5))


def describe(pixels):
    count = patch_sums(np.ones((128, 48, 1)))
    sums = patch_sums(pixels)
    means = sums / count
    scatter = patch_sums(pixels[..., :, None] * pixels[..., None, :])
    scatter -= sums[..., :, None] * means[..., None, :]
    patches = embed(means, scatter / (count[..., None] - 1), least_trace=0.01)

    strips = np.stack([patches[top : top + 16].reshape(16 * 24, -1) for top in range(0, 49, 8)])
    weights = np.tile(np.exp(-((np.arange(24) - 12) ** 2) / 72), 16)
    weights /= weights.sum()
    centres = weights @ strips
    deviations = strips - centres[:, None]
    covariances = (deviations.swapaxes(1, 2) * weights) @ deviations
    return embed(centres, covariances, least_trace=0).ravel()


def gog(images):
    shared = [position_and_gradient(image) for image in images]
    spaces = {
        "rgb": colour.unit_rgb(images),
        "lab": colour.unit_lab(images),
        "hsv": colour.unit_hsv(images),
        "nrng": colour.unit_normalised_rgb(images)[..., :2],
    }
    return {
        space: np.stack([describe(np.dstack(pair)) for pair in zip(shared, colours, strict=True)])
        for space, colours in spaces.items()
    }
