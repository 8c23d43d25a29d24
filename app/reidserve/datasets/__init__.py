"""Labelled images: benchmark layouts, and drawn people for tests."""
