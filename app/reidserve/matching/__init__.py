"""From raw descriptors to a ranking: the method of the paper."""
