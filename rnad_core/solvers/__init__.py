"""Exact values, best responses and equilibria."""
