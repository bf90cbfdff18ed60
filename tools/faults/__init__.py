"""Commands that do to a run what can happen to it overnight, and check what is left. They run on Linux."""
