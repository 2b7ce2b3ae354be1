"""Rummikub for two, with jokers and free rearrangement."""
