"""All that needs torch: the networks as they are trained, their training, and CUDA."""
