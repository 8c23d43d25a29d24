"""Descriptors that come from neural networks."""
