"""Finding out whether torch could use a GPU, without the cost of importing it."""

import ctypes
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path


@cache
def cuda_is_present() -> bool:
    """Whether torch is a CUDA build, and the driver sees a GPU (see `CUDA_VISIBLE_DEVICES`)."""
    torch = PathFinder.find_spec("torch")
    if not (
        torch and Path(f"{torch.origin}").with_name("lib").joinpath("libtorch_cuda.so").exists()
    ):
        return False
    try:
        return not ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return False
