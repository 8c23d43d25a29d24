"""Ranking a gallery for a probe, and deciding what is a match."""
