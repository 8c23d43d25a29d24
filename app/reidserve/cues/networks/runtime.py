"""Running a network's definition: in ONNX Runtime on a CPU, and in torch on CUDA."""

import hashlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime

from reidserve.arrays import Floats
from reidserve.cues.networks.definition import Weights
from reidserve.cues.networks.operations import Definition, Shape, trace
from reidserve.host.caches import private_cache_folder
from reidserve.host.cuda import cuda_is_present
from reidserve.host.priority import give_way

logger = logging.getLogger(__name__)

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
    # A fine-tuned network is never written to disk, where it would outlive its model's deletion.
    file = _cache_file(weights, definition, shapes) if weights.tuned is None else None
    if file:
        with suppress(Exception):  # It is absent or damaged. These errors share no base class.
            return onnxruntime.InferenceSession(file, one_thread(), ["CPUExecutionProvider"])

    from reidserve.cues.networks.onnx_graphs import serialised

    graph = serialised(trace(definition, len(shapes)), shapes)
    if file:
        _store(graph, file)
    return onnxruntime.InferenceSession(graph, one_thread(), ["CPUExecutionProvider"])


def _cache_file(weights: Weights, definition: Definition, shapes: Sequence[Shape]) -> Path:
    """A name that changes with the weights, this folder's code and the definition's."""
    hashes = [each.sha256 for each in weights.network.lineage]
    digest = hashlib.sha256(repr((hashes, definition.__qualname__, shapes)).encode())
    for source in (*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(definition))):
        digest.update(source.read_bytes())
    return private_cache_folder() / f"{weights.network.id}.{digest.hexdigest()[:32]}.onnx"


def _store(graph: bytes, file: Path) -> None:
    """Write a graph whole or not at all, in place of the network's older ones."""
    try:
        for older in file.parent.glob(f"{file.stem.rpartition('.')[0]}.{'?' * 32}.onnx"):
            older.unlink(missing_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent) as partial:
            partial.write(graph)
            partial.flush()
            os.fsync(partial.fileno())
            with suppress(FileExistsError):  # Another process has just built the same graph.
                file.hardlink_to(partial.name)
    except OSError as error:
        logger.warning("%s is not cached, and will be built at each start: %s", file.name, error)
