"""Behavioral cloning."""
