"""The rows of jobs: their state, chunks, checkpoints and uploaded archives."""
