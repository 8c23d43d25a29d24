"""The networks behind the learned cues, as functions from NumPy to NumPy. `table` lists them."""
