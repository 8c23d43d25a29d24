"""Choosing torch's device, and running the networks on it."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import torch

from reidserve.arrays import Floats
from reidserve.cues.networks.operations import Step
from reidserve.nets.eager import eagerly

logger = logging.getLogger(__name__)


@cache
def best_device() -> torch.device:
    """CUDA where torch can compute on it, unless `CUDA_VISIBLE_DEVICES` is empty."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # A GPU that is too old for this build counts as available, and fails at its first kernel.
        # The product and the convolution come from two further libraries, with their own limits.
        ones = torch.ones(1, 1, 2, 2, device="cuda")
        torch.conv2d(ones @ ones, ones).item()
    except Exception as error:  # The class differs with the cause and with torch's version.
        logger.warning("The CPU is used, since torch cannot compute on the GPU: %s", error)
        return torch.device("cpu")
    return torch.device("cuda")


def mixed_precision() -> torch.autocast:
    """A context that computes in bfloat16 where the device has instructions for it.

    Elsewhere that type is emulated, and many times slower than single precision.
    """
    device, cpu = best_device().type, torch.cpu
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = cpu._is_avx512_bf16_supported() or cpu._is_amx_tile_supported()
    return torch.autocast(device, torch.bfloat16, is_native, cache_enabled=False)


def on_device(steps: Sequence[Step]) -> Callable[..., Floats]:
    """A network that takes and gives NumPy batches, and keeps its weights on the best device."""
    place = partial(torch.tensor, device=best_device())
    placed = [[x if isinstance(x, int) else place(x) for x in step.inputs] for step in steps]

    @torch.no_grad()
    def run(*batches: Floats) -> Floats:
        values = [place(np.ascontiguousarray(batch)) for batch in batches]
        for step, inputs in zip(steps, placed, strict=True):
            tensors = (values[x] if isinstance(x, int) else x for x in inputs)
            values.append(eagerly(step.operator, *tensors, **step.attributes))
        return values[-1].cpu().numpy()

    return run
