"""Where the networks run."""

import torch


def best_device() -> torch.device:
    """CUDA where torch has it, unless `CUDA_VISIBLE_DEVICES` is empty."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
