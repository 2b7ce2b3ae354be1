"""Agents: whatever turns a view into a distribution over its legal actions."""
