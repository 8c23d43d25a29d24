"""ELF16 of one image, a channel and a stripe at a time, with SciPy's filters in float64."""

import cv2
import numpy as np
from scipy.ndimage import correlate

from reidserve.cues.handcrafted.elf16 import filter_bank
from tests.oracles.patches import pixel


def colour_channels(image):
    codes = (cv2.COLOR_RGB2HSV_FULL, cv2.COLOR_RGB2Lab, cv2.COLOR_RGB2XYZ, cv2.COLOR_RGB2YCrCb)
    yiq = np.array(
        [[0.299, 0.587, 0.114, 0], [0.5, -0.23, -0.27, 127.5], [0.202, -0.5, 0.298, 127.5]]
    )
    # OpenCV rounds in fixed point, and the texture channels depend on luma's last bit.
    spaces = [image, *(cv2.cvtColor(image, code) for code in codes), cv2.transform(image, yiq)]
    return list(np.dstack(spaces).transpose(2, 0, 1).astype(float))


def lbp(grey):
    rows = grey.tolist()
    codes = np.zeros(grey.shape)
    for y, x in np.ndindex(grey.shape):
        around = [(y - 1, x), (y, x + 1), (y + 1, x), (y, x - 1)]
        codes[y, x] = sum(2**bit for bit, at in enumerate(around) if pixel(rows, *at) > rows[y][x])
    return codes


def elf16(image):
    """(16 stripes, 40 channels, 16 bins)."""
    channels = colour_channels(image)
    grey = channels[15]
    channels.append(16 * lbp(grey))
    for kernel in filter_bank():
        response = correlate(grey, kernel, mode="nearest")[::2, ::2]
        channels.append(np.clip(136 + 32 * np.sign(response) * np.log1p(abs(response)), 0, 255))
    shares = [
        [np.histogram(stripe, 16, (0, 256))[0] / stripe.size for stripe in np.split(channel, 16)]
        for channel in channels
    ]
    return np.swapaxes(shares, 0, 1)
