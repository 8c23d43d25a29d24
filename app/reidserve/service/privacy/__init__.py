"""Erasure, retention and the audit log."""
