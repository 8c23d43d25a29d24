"""The experiments of the paper's Section 4, repeated with this implementation."""
