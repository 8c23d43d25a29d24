"""Killing processes under load, and checking that nothing acknowledged is undone."""
