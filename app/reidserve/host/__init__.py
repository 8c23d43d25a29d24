"""Sharing the machine: its cores and its cache folder."""
