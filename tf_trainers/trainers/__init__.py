"""The algorithms. Each has a trainer, which decides when to learn, and an optimizer, which holds the losses."""
