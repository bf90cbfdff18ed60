"""Readers of what the original saved. Each gives a `Checkpoint`: an architecture, and variables under today's names."""
