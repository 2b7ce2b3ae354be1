"""A user's agents, in plain Python or from OpenSpiel, adapted to the `Agent` protocol."""
