"""Colour and texture descriptors that need no training."""
