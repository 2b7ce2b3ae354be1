"""`rnad sweep`: a search over one run's keys."""
