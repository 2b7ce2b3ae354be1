"""Games: pure JAX functions, or batches stepped on the host."""
