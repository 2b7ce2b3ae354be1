"""Agents that are other programs, and the protocols by which they play."""
