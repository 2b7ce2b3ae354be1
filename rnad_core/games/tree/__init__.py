"""Games that are small enough to tabulate."""
