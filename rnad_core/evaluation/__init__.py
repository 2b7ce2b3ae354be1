"""Evaluation: how exploitable an agent is, and how it fares against others."""
