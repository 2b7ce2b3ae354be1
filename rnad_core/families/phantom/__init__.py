"""Phantom tic-tac-toe and dark hex, in which each player sees only the cells that they tried."""
