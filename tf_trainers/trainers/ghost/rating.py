"""ELO ratings, and the wins, draws and losses that move them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tf_trainers.experience.batch import Agents, Batch
from tf_trainers.experience.slots import game_of


@dataclass
class Rating:
    elo: float

    def expected_score(self, opponent: Rating) -> float:
        return 1 / (1 + 10 ** min((opponent.elo - self.elo) / 400, 300))

    def update(self, score: float, opponents: Sequence[Rating]) -> None:
        """score: 1 for a win, 0.5 for a draw, 0 for a loss.

        One point is at stake, shared among the opponents. What this rating gains they lose, so a game
        against itself leaves it as it was.
        """
        gains = [(score - self.expected_score(opponent)) / len(opponents) for opponent in opponents]
        for opponent, gain in zip(opponents, gains, strict=True):
            if opponent is not self:
                opponent.elo -= gain
                self.elo += gain


class Referee:
    """Reads the result of each episode from the sign of its last reward."""

    def __init__(self) -> None:
        self._group_of: dict[int, tuple[int, int]] = {}  # The game and group of each living agent that has a group.

    def scores(self, batch: Batch) -> list[float]:
        """One for each agent whose match ended in this batch. A time limit decides nothing."""
        scores = self._judge(batch.endings) if batch.endings else []
        if batch.decisions and any(groups := batch.decisions.records.group_id.tolist()):
            for key, group in zip(batch.decisions.keys.tolist(), groups, strict=True):
                if group:
                    self._group_of[key] = game_of(key), group
        return scores

    def forget(self, game: int) -> None:
        self._group_of = {key: group for key, group in self._group_of.items() if game_of(key) != game}

    def _judge(self, endings: Agents) -> list[float]:
        keys, records = endings
        groups = [self._group_of.pop(key, None) for key in keys.tolist()]
        playing_on = set(self._group_of.values())  # Whoever drops out of these has neither won nor lost yet.
        rewards = (records.reward + records.group_reward).tolist()
        return [
            0.5 if reward == 0 else float(reward > 0)
            for reward, interrupted, group in zip(rewards, records.interrupted.tolist(), groups, strict=True)
            if not interrupted and group not in playing_on
        ]
