"""Junqi, or army chess: two armies with hidden ranks, each after the other's flag."""
