"""The evaluate stage: one game's round robin, and what follows from it."""
