"""Games, positions and moves as text."""
