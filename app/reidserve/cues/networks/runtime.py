"""Running a network's definition: in ONNX Runtime on a CPU, and in torch on CUDA."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnxruntime

from reidserve.arrays import Floats
from reidserve.cues.networks.definition import Weights
from reidserve.cues.networks.operations import Definition, Shape, trace
from reidserve.host.caches import built_once
from reidserve.host.cores import thread_count
from reidserve.host.cuda import cuda_is_present
from reidserve.host.priority import give_way, is_alone

Compiled = Callable[..., Floats]
"""Takes a batch for each input, and gives a batch. It is safe to share between threads."""

MOST_THREADS = 8
"""One image's layers are too small to share between more."""

MOST_SHOTS = 4
"""A batch of up to so many images is taken for one probe, beside which no other batch runs."""


def compiled(
    weights: Weights, definition: Definition, *shapes: Shape, most_threads: int = MOST_THREADS
) -> Compiled:
    """A network, ready to run. Its definition is not called if its graph is in the cache.

    A lone probe is spread over the cores, which gives the same numbers sooner but for more CPU
    time. That takes a second copy of the weights, which is loaded when it is first needed.
    """
    if cuda_is_present():
        from reidserve.nets import cuda

        if cuda.best_device().type == "cuda":
            return cuda.on_device(trace(definition, len(shapes)))
    session_on = cache(partial(_session, weights, definition, shapes))
    session_on(1)
    threads = min(thread_count(), most_threads)

    def run(*batches: Floats) -> Floats:
        session = session_on(threads if len(batches[0]) <= MOST_SHOTS and is_alone() else 1)
        # Activations are rounded by their own range, so a batch would change its images' results.
        outputs = []
        for image in zip(*batches, strict=True):
            give_way()
            inputs = {str(n): np.ascontiguousarray(each[None]) for n, each in enumerate(image)}
            outputs.append(session.run(None, inputs)[0])
        return np.concatenate(outputs)

    return run


def on_threads(count: int) -> onnxruntime.SessionOptions:
    """The options of a session that runs on so many threads, its caller's included."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = count
    # A thread that spins between layers would keep a core from the other cues and requests.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def operators_session(path: Path) -> onnxruntime.InferenceSession:
    """The operator's own ONNX file, on one thread, or on CUDA where ONNX Runtime has it."""
    options, cuda = on_threads(1), "CUDAExecutionProvider"
    # Without this, a file in int8 saturates on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    providers = [cuda] * (cuda in onnxruntime.get_available_providers())
    # From bytes, so that no weights come from files beside it, which its hash would miss.
    return onnxruntime.InferenceSession(
        path.read_bytes(), options, [*providers, "CPUExecutionProvider"]
    )


def _session(
    weights: Weights, definition: Definition, shapes: Sequence[Shape], threads: int
) -> onnxruntime.InferenceSession:
    def build() -> bytes:
        from reidserve.cues.networks.onnx_graphs import serialised

        return serialised(trace(definition, len(shapes)), shapes)

    def read(graph: Path | bytes) -> onnxruntime.InferenceSession:
        options = on_threads(threads)
        # This fused operator is slower than the two that it replaces.
        options.add_session_config_entry(
            "optimization.disable_specified_optimizers", "SkipLayerNormFusion"
        )
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    if weights.tuned is not None:
        return read(build())  # On disk it would outlive the deletion of its model.
    hashes = [each.sha256 for each in weights.network.lineage]
    code = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(definition))]
    inputs = repr((hashes, definition.__qualname__, shapes)).encode(), *map(Path.read_bytes, code)
    return built_once(f"{weights.network.id}.onnx", inputs, build, read)
