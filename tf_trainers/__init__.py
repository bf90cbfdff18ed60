"""A TensorFlow trainer for Unity ML-Agents games of every era."""

__version__ = "0.1.0"
