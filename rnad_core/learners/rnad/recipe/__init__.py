"""What we add to R-NaD, so that it converges in thousands of updates. Each change is a key."""
