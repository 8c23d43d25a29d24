"""A person's box in a frame, in the forms that detectors and labelling tools write."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from reidserve.errors import BadImageError

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "xyxyn", "xywhn", "cxcywhn"]
"""Left, top, right, bottom; left, top, width, height; or the centre, width and height. They count
pixels of the upright frame, or with `n` shares of its width and height. YOLO writes `cxcywhn`."""

Numbers = tuple[float, float, float, float]

Edges = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the upright frame."""

_LARGEST_SHARE = 2
"""The largest normalised coordinate, as a box may overhang its frame. Larger ones are pixels."""


def parse_box(text: str) -> Numbers:
    """Parse four numbers, separated by commas or spaces, with or without brackets."""
    try:
        a, b, c, d = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip().strip("[]()").strip()))
        if math.isfinite(a + b + c + d):
            return a, b, c, d
    except ValueError:
        pass
    raise ValueError("a box is four numbers, such as [412, 96, 476, 288] or 412,96,476,288")


@dataclass(frozen=True)
class Box:
    numbers: Numbers
    format: BoxFormat = "xyxy"

    def __str__(self) -> str:
        return f"[{', '.join(f'{number:g}' for number in self.numbers)}]"

    def edges(self, width: int, height: int) -> Edges:
        """Left, top, right and bottom of the pixels that it touches in a frame of this size."""
        self._check_format()
        left, top, right, bottom = self.numbers
        if self.format.startswith("cxcy"):
            left, top = left - right / 2, top - bottom / 2
        if "wh" in self.format:
            right, bottom = left + right, top + bottom
        edges = [left, top, right, bottom]
        for place, side in enumerate((width, height) * 2):
            if self.format.endswith("n"):
                # Shares are written to a few decimals, which must not add a row of pixels.
                edges[place] = round(edges[place] * side, 1)
            edges[place] = min(max(edges[place], 0), side)
        return math.floor(edges[0]), math.floor(edges[1]), math.ceil(edges[2]), math.ceil(edges[3])

    def _check_format(self) -> None:
        left, top, right, bottom = self.numbers
        in_shares = max(map(abs, self.numbers)) <= _LARGEST_SHARE
        if in_shares != self.format.endswith("n"):
            given, read = "shares of the frame", "in pixels"
            other = f"{self.format}n"
            if not in_shares:
                given, read, other = "pixels", "in shares of the frame", self.format[:-1]
            raise BadImageError(
                f"The box {self} seems to count {given}, but box_format {self.format} is {read}. "
                f"If so, give box_format={other}."
            )
        if "wh" not in self.format and (right <= left or bottom <= top):
            raise BadImageError(
                f"The box {self} is read as left, top, right, bottom, and so ends before it "
                "starts. If it is x, y, width, height, give "
                f"box_format={self.format.replace('xyxy', 'xywh')} for this box and any like it."
            )
