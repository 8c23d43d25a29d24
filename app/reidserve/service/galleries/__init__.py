"""Galleries and what they hold: images, people and confirmed matches."""
