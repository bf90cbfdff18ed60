"""Times what makes a user wait besides training, beside the originals."""
