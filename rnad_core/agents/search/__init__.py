"""Agents that search before they move."""
