"""What a learner sees of a batch of games, and the plans that decide how networks run on it."""

from rnad_core.batch.batch import Batch

__all__ = ["Batch"]
