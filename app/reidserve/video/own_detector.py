"""A detector in the operator's own ONNX file."""

from pathlib import Path

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.runtime import operators_session
from reidserve.errors import WeightsUnavailableError
from reidserve.host.priority import give_way
from reidserve.imaging.geometry import resize

_PADDING = 114 / 255
"""The grey that detectors of the YOLO family are trained to find around a frame."""


class OwnDetector:
    """Runs a file of the shape that docs/detection.md describes."""

    def __init__(self, path: Path) -> None:
        try:
            self._session = operators_session(path)
            (self._input,) = self._session.get_inputs()
            _, _, *self._size = (n if isinstance(n, int) else None for n in self._input.shape)
            self(np.zeros((320, 320, 3), np.uint8), 320, 320)
        except Exception as error:  # ONNX Runtime's errors share no base class of their own.
            raise WeightsUnavailableError(
                f"REID_DETECTOR={path} cannot be run ({error}). It must be one ONNX file with a "
                "single float32 input of shape (1, 3, height, width). Its first output must be "
                "(1, boxes, 6): left, top, right, bottom, confidence and class."
            ) from error

    def __call__(self, frame: Pixels, height: int, width: int) -> Floats:
        """The boxes of class 0, (boxes, 5), with their edges as shares of the frame."""
        canvas = self._size[0] or height, self._size[1] or width
        if any(self._size):
            fit = min(canvas[0] / frame.shape[0], canvas[1] / frame.shape[1])
            height, width = (max(1, round(side * fit)) for side in frame.shape[:2])
        image = np.full((1, 3, *canvas), _PADDING, np.float32)
        image[0, :, :height, :width] = resize(frame, height, width).transpose(2, 0, 1) / 255
        give_way()
        output = self._session.run(None, {self._input.name: image})[0]
        if output.ndim != 3 or output.shape[::2] != (1, 6):
            raise ValueError(f"its output has the shape {output.shape}")
        people = output[0, (output[0, :, 5] == 0) & np.isfinite(output[0]).all(axis=1), :5]
        return np.asarray(people / (width, height, width, height, 1), np.float32)
