"""Rollouts: agents play a batch of games."""
