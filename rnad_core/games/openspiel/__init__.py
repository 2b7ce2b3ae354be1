"""OpenSpiel's games, compiled to arrays or stepped on the host."""
