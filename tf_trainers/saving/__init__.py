"""Checkpoints, and the models that Unity loads."""
