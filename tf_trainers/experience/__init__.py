"""Experience as columns of NumPy arrays: recording it, cutting it into sequences, and estimating returns."""
