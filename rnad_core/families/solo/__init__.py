"""The one-player games."""
