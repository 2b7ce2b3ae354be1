"""Training: play and learning, in turn."""
