"""Sharing the machine: its cores, its GPU and its cache folders."""
