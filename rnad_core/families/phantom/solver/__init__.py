"""The sequence form of the phantom games, with no walk over their billions of histories."""
