"""The round robin, its standings and its tables."""
