"""A re-identification network in an ONNX file, such as the operator's own, as a cue."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.definition import Run, Weights
from reidserve.cues.networks.pixels import network_input
from reidserve.cues.networks.runtime import operators_session
from reidserve.errors import WeightsUnavailableError

SIZE = (256, 128)
"""Height and width, where the file leaves them open."""


class Embedder:
    """Takes (images, 3, height, width) RGB, standardised as for ImageNet, to one vector each."""

    def __init__(self, path: Path) -> None:
        try:
            self._session = operators_session(path)
            (self._input,) = self._session.get_inputs()
            batch, _, *size = (n if isinstance(n, int) else None for n in self._input.shape)
            self._batch = batch
            self._size = [given or usual for given, usual in zip(size, SIZE, strict=True)]
            self([np.zeros((*SIZE, 3), np.uint8)])
        except Exception as error:  # ONNX Runtime's errors share no base class of their own.
            raise WeightsUnavailableError(
                f"REID_EMBEDDER={path} cannot be run ({error}). It must be one ONNX file with a "
                "single float32 input of shape (images, 3, height, width)."
            ) from error

    def __call__(self, crops: Sequence[Pixels]) -> Floats:
        """The first output for each crop, flattened to (crops, numbers)."""
        images = network_input(crops, *self._size)
        step = self._batch or len(images)
        # A file with a fixed batch size is filled up with repeats.
        filled = np.resize(images, (-(-len(images) // step), step, *images.shape[1:]))
        outputs = [self._session.run(None, {self._input.name: batch})[0] for batch in filled]
        vectors = np.concatenate(outputs)[: len(images)].reshape(len(images), -1)
        return np.nan_to_num(vectors.astype(np.float32), posinf=0, neginf=0)


def load(weights: Weights) -> Run:
    """A network whose `embedding` is the file's first output."""
    embed = Embedder(weights.file)
    return lambda inputs: {"embedding": embed(inputs.crops)}
