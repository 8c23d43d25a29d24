"""From labelled crops to a validated model."""
