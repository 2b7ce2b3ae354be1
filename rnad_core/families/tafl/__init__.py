"""Hnefatafl: four rule sets on one engine."""
