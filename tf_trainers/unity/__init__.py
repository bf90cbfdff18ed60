"""Unity games of every era, behind the one interface of `tf_trainers.games`."""

from tf_trainers.unity.pool import UnityGames

__all__ = ["UnityGames"]
