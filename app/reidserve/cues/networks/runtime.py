"""Running a network's definition: in ONNX Runtime on a CPU, and in torch on CUDA."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from reidserve.arrays import Floats
from reidserve.cues.networks.definition import Weights
from reidserve.cues.networks.operations import Definition, Shape, trace
from reidserve.host.caches import built_once
from reidserve.host.cuda import cuda_is_present
from reidserve.host.priority import give_way

Compiled = Callable[..., Floats]
"""Takes a batch for each input, and gives a batch. It is safe to share between threads."""


def compiled(weights: Weights, definition: Definition, *shapes: Shape) -> Compiled:
    """A network, ready to run. Its definition is not called if its graph is in the cache."""
    if cuda_is_present():
        from reidserve.nets import cuda

        if cuda.best_device().type == "cuda":
            return cuda.on_device(trace(definition, len(shapes)))
    session = _session(weights, definition, shapes)

    def run(*batches: Floats) -> Floats:
        # Activations are rounded by their own range, so a batch would change its images' results.
        outputs = []
        for image in zip(*batches, strict=True):
            give_way()
            inputs = {str(n): np.ascontiguousarray(each[None]) for n, each in enumerate(image)}
            outputs.append(session.run(None, inputs)[0])
        return np.concatenate(outputs)

    return run


def one_thread() -> onnxruntime.SessionOptions:
    """The options of a session that runs on its caller's thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _session(
    weights: Weights, definition: Definition, shapes: Sequence[Shape]
) -> onnxruntime.InferenceSession:
    def build() -> bytes:
        from reidserve.cues.networks.onnx_graphs import serialised

        return serialised(trace(definition, len(shapes)), shapes)

    def read(graph: Path | bytes) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(graph, one_thread(), ["CPUExecutionProvider"])

    if weights.tuned is not None:
        return read(build())  # On disk it would outlive the deletion of its model.
    hashes = [each.sha256 for each in weights.network.lineage]
    code = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(definition))]
    inputs = repr((hashes, definition.__qualname__, shapes)).encode(), *map(Path.read_bytes, code)
    return built_once(f"{weights.network.id}.onnx", inputs, build, read)
