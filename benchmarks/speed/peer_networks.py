"""The peers' networks. Each runs a batch on all cores, or on the calling thread alone."""

import importlib.util
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from reidserve.arrays import Floats

CORES = len(os.sched_getaffinity(0))

Network = Callable[[Floats, int], Floats]
"""From (images, 256, 128, 3) and a number of threads to (images, 512)."""


def torchreid_folder() -> Path | None:
    """Where torchreid is installed. This does not import it, which would need torchvision."""
    found = importlib.util.find_spec("torchreid")
    return Path(found.origin).parent if found and found.origin else None


def torchreid_module(name: str) -> ModuleType:
    """One file of the installed torchreid that imports no other."""
    folder = torchreid_folder()
    spec = folder and importlib.util.spec_from_file_location(name, next(folder.rglob(f"{name}.py")))
    if not spec or not spec.loader:
        raise ImportError("torchreid is missing. Run: pip install --no-deps torchreid")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def export_osnet(path: Path) -> None:
    """Save torchreid's OSNet x1.0 as `.onnx`, or as frozen TorchScript: `.pt`, or `.bf16`.

    Its weights are random, and take as long as trained ones. Freezing folds the batch norms away.
    """
    import torch

    torch.manual_seed(0)
    model = torchreid_module("osnet").osnet_x1_0(pretrained=False).eval()
    image = torch.zeros(1, 3, 256, 128)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        if path.suffix == ".onnx":
            axes = {"images": {0: "count"}}
            torch.onnx.export(
                model, (image,), path, input_names=["images"], dynamic_axes=axes, dynamo=False
            )
        else:
            if path.suffix == ".bf16":
                form = {"dtype": torch.bfloat16, "memory_format": torch.channels_last}
                model, image = model.to(**form), image.to(**form)
            torch.jit.freeze(torch.jit.trace(model, image, check_trace=False)).save(path)


def load(path: Path) -> Network:
    return _in_onnx_runtime(path) if path.suffix == ".onnx" else _in_torch(path)


def _in_torch(path: Path) -> Network:
    import torch

    model, is_half = torch.jit.load(path), path.suffix == ".bf16"
    if not is_half:
        model = torch.jit.optimize_for_inference(model)

    def run(images: Floats, threads: int) -> Floats:
        torch.set_flush_denormal(True)  # Or random weights could slow it.
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        with torch.inference_mode():
            batch = torch.from_numpy(images).permute(0, 3, 1, 2)
            return np.asarray(model(batch.bfloat16() if is_half else batch.contiguous()).float())

    return run


def _in_onnx_runtime(path: Path) -> Network:
    """A fixed batch size in the file is lifted, so that one probe costs one image."""
    import onnx
    import onnxruntime

    model = onnx.load(path)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "images"
    del model.graph.value_info[:]
    sessions = {}
    for threads in {1, CORES}:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        sessions[threads] = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(images: Floats, threads: int) -> Floats:
        inputs = {model.graph.input[0].name: np.ascontiguousarray(images.transpose(0, 3, 1, 2))}
        return np.asarray(sessions[threads].run(None, inputs)[0])

    return run
