"""Saving, loading and exporting a policy."""
