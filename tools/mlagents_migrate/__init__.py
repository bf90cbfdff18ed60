"""Brings an old ML-Agents project up to date: its configs, Python, C# and command lines."""
