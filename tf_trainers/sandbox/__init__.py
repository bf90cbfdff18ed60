"""Small learnable games behind a client that speaks every ML-Agents protocol as a built Unity game does.

The client has its own encoder, so that a trainer is never checked against its own message code.
"""

from tf_trainers.sandbox.games import GAMES
from tf_trainers.sandbox.launch import build, command, config_path

__all__ = ["GAMES", "build", "command", "config_path"]
