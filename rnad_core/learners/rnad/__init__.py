"""Regularised Nash Dynamics (Perolat et al., 2022, arXiv 2206.15378)."""
