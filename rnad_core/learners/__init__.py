"""Learners: from trajectories to better weights."""
