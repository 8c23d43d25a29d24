"""The foreground net's HOG of one image, as projections of whole planes in float64."""

import numpy as np


def cell_hog(image):
    red, green, blue = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge").transpose(2, 0, 1) / 1.0
    axial = (0, 180, 90, 270)
    directions = [
        ((red + green + blue) / 3, (*axial, 45, 225, 315, 135)),
        (red - green, axial),
        ((red + green) / 2 - blue, axial),
    ]
    votes = []
    for plane, degrees in directions:
        down, right = plane[2:, 1:-1] - plane[:-2, 1:-1], plane[1:-1, 2:] - plane[1:-1, :-2]
        for angle in np.radians(degrees):
            projection = np.maximum(right * np.cos(angle) + down * np.sin(angle), 0)
            votes.append(projection.reshape(64, 2, 24, 2).sum(axis=(1, 3)))
    return np.sqrt(np.dstack(votes) / (np.mean(votes) + 8))
