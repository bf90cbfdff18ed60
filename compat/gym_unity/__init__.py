"""Unity's `gym_unity`, on top of tf-trainers."""

__version__ = "0.28.0"  # The last release of this package.
