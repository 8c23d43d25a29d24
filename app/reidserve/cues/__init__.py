"""From a crop to raw descriptors, one module per descriptor."""
