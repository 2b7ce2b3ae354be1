"""The games of the pgx library."""
