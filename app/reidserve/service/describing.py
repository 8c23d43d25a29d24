"""From accepted files to stored vectors."""

import sys
from collections.abc import Sequence

import numpy as np

from reidserve.arrays import Halves, Pixels
from reidserve.imaging.decode import decode
from reidserve.matching.matcher import Matcher
from reidserve.service.context import Context

BATCH = 32
"""How many images are decoded at a time."""


def decode_accepted(content: bytes) -> Pixels:
    """Decode a file that has passed the limits, which may have been lowered since."""
    return decode(content, max_pixels=sys.maxsize)


def describe_files(context: Context, matcher: Matcher, contents: Sequence[bytes]) -> Halves:
    """One vector for each of at least one file."""
    batches = (contents[start : start + BATCH] for start in range(0, len(contents), BATCH))
    crops = ([decode_accepted(content) for content in batch] for batch in batches)
    return np.concatenate([matcher.describe(batch, context.extractor) for batch in crops])
