"""Races between this trainer and the originals, on the sandbox games. They run on Linux and macOS."""
