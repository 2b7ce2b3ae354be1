"""OpenSpiel's games, tabulated or stepped on the host."""
