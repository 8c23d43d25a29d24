"""The commands of `reid`, one module for each subject."""
