"""Where the networks run."""

import logging
from functools import cache

import torch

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
