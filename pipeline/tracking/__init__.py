"""MLflow, as a mirror of a study's files. It can always be filled again from them."""
