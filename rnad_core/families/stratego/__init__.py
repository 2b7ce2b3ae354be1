"""Stratego: its armies, its rules against repeating moves, and the protocol of its bots."""
