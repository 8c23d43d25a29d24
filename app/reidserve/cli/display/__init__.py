"""Showing search results, job results and progress."""
