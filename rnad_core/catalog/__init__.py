"""From names and paths to games and agents."""
