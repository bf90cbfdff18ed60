"""Reward signals and behavioral cloning."""
