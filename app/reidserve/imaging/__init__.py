"""From bytes to a checked RGB crop, and the pixel operations that cues share."""
