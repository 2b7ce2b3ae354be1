"""OpenSpiel's poker games."""
