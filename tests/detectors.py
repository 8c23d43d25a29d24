"""A detector of drawn figures as a tiny ONNX file, and frames for it."""

import numpy as np
import onnx
import onnx.parser

from reidserve.datasets.synthetic import draw_person, png_bytes

_FIGURE_FINDER = """
<ir_version: 9, opset_import: ["" : 20]>
finder (float[1, 3, {height}, {width}] image) => (float[1, boxes, 6] found)
<float dark = {{0.1}}, float few = {{8.0}}, float half = {{0.5}}, float zero = {{0.0}},
 float one = {{1.0}}, int64[1] first = {{0}}, int64[1] second = {{1}}, int64[2] both = {{0, 1}},
 int64[2] before = {{1, 0}}, int64[2] after = {{0, 1}}, int64 down = {{0}}>
{{
    brightest = ReduceMax<keepdims = 0>(image, both)
    is_lit = Greater(brightest, dark)
    lit = Cast<to = 1>(is_lit)
    heights = ReduceSum<keepdims = 0>(lit, first)
    is_used = Greater(heights, few)
    used = Cast<to = 1>(is_used)
    this = Pad(used, after)
    previous = Pad(used, before)
    starts = Greater(this, previous)
    ends = Less(this, previous)
    lefts = NonZero(starts)
    rights = NonZero(ends)
    left = Cast<to = 1>(lefts)
    right = Cast<to = 1>(rights)
    ones = Max(used, one)
    counted = CumSum<exclusive = 1>(ones, down)
    columns = Unsqueeze(counted, second)
    from_left = GreaterOrEqual(columns, left)
    up_to_right = Less(columns, right)
    is_inside = And(from_left, up_to_right)
    inside = Cast<to = 1>(is_inside)
    lit_in_row = MatMul(lit, inside)
    widths = Sub(right, left)
    half_widths = Mul(widths, half)
    is_filled = Greater(lit_in_row, half_widths)
    filled = Cast<to = 1>(is_filled)
    tops = ArgMax<axis = 0>(filled)
    last_rows = ArgMax<axis = 0, select_last_index = 1>(filled)
    top = Cast<to = 1>(tops)
    last_row = Cast<to = 1>(last_rows)
    bottom = Add(last_row, one)
    class = Mul(left, zero)
    confidence = Add(class, one)
    rows = Concat<axis = 0>(left, top, right, bottom, confidence, class)
    table = Transpose(rows)
    found = Unsqueeze(table, first)
}}
"""


def figure_finder(folder, height="height", width="width"):
    """Writes a file for `REID_DETECTOR` that finds bright rectangles on black, side by side."""
    path = folder / "figure_finder.onnx"
    onnx.save(onnx.parser.parse_model(_FIGURE_FINDER.format(height=height, width=width)), path)
    return path


def scene(crops, height=240, width=320):
    """A black frame with each crop at its (left, top). A crop may overhang it."""
    frame = np.zeros((height, width, 3), np.uint8)
    for (left, top), crop in crops.items():
        x, y = max(left, 0), max(top, 0)
        part = crop[y - top : max(height - top, 0), x - left : max(width - left, 0)]
        frame[y : y + part.shape[0], x : x + part.shape[1]] = np.maximum(part, 40)
    return frame


def places_of(count):
    """The boxes of the people in a `photo` of so many."""
    return [(30 + 90 * place, 60, 78 + 90 * place, 188) for place in range(count)]


def photo(*people):
    """A PNG file of these people, side by side."""
    placed = zip(places_of(len(people)), people, strict=True)
    return png_bytes(scene({box[:2]: draw_person(person, 0) for box, person in placed}))
