"""Games in which agents help or oppose each other. Those who share an episode always decide together."""

import numpy as np

from tf_trainers.sandbox.games.game import Actions, Game, Outcome, choose
from tf_trainers.sandbox.games.quizzes import Pick
from tf_trainers.sandbox.games.walks import MOVES, towards


class Coop(Pick):
    """Pick, in groups of three that are paid only through the group reward."""

    name, size, group_size, first_protocol = "Coop", 12, 3, "1.5.0"

    def score(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> np.ndarray:
        own = super().score(who, continuous, discrete)
        return own.reshape(-1, 3).mean(1).repeat(3)


class Sacrifice(Game):
    """One of three holds a key, and opens the door by leaving the game early. Later the group is paid.

    It gets 0.5 for each member left if the door is open, and 0.2 in all if it is shut. Whoever left gets
    nothing, so agents that learn only from their own rewards settle for 0.2. Perfect play scores 1.
    """

    name, size, shapes, branches, group_size, first_protocol = "Sacrifice", 24, ((3,),), (2,), 3, "1.5.0"
    LAST_CHANCE, PAYDAY = 1, 4

    def setup(self) -> None:
        self.has_key = np.zeros(self.size, bool)
        self.left = np.zeros(self.size, bool)

    def reset(self, who: np.ndarray) -> None:
        self.has_key[who] = who % 3 == self.rng.integers(3, size=len(who) // 3).repeat(3)
        self.left[who] = False

    def door_open(self, who: np.ndarray) -> np.ndarray:
        return np.any((self.has_key & self.left).reshape(-1, 3)[who // 3], axis=1)

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [np.stack([self.has_key[who], self.door_open(who), self.age[who] / self.PAYDAY], 1)]

    def forbidden(self, who: np.ndarray) -> np.ndarray:
        return np.stack([np.zeros(len(who), bool), self.age[who] > self.LAST_CHANCE], 1)

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        self.left[who] = discrete[:, 0] == 1
        remaining = (~self.left).reshape(-1, 3).sum(1)[who // 3]
        payday = self.age[who] == self.PAYDAY
        return payday * np.where(self.door_open(who), 0.5 * remaining, 0.2), payday | self.left[who]

    def expert(self, who: np.ndarray) -> Actions:
        return choose(self.has_key[who])


class Duel(Game):
    """Two teams race along a line to a coin: +1 to the first there, -1 to the other."""

    name, size, shapes, branches, horizon, teams = "Duel", 16, ((3,),), (3,), 60, 2

    def setup(self) -> None:
        self.offset = np.zeros(self.size)

    def reset(self, who: np.ndarray) -> None:
        distance = self.rng.uniform(0.5, 1, len(who))
        self.offset[who] = distance * self.rng.choice([-1, 1], len(who))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [np.stack([self.offset[who], self.offset[who ^ 1], self.age[who] / 60], 1)]

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        self.offset[who] += 0.15 * (discrete[:, 0] - 1)
        there = np.abs(self.offset) < 0.1
        return there[who] * 1.0 - there[who ^ 1], there[who] | there[who ^ 1]

    def expert(self, who: np.ndarray) -> Actions:
        return choose(1 - np.sign(self.offset[who]))


class Tag(Game):
    """A chaser has twelve steps to catch a slower runner in a square: +1 to the winner, -1 to the loser."""

    name, size, shapes, branches, teams, team_names = "Tag", 16, ((5,),), (5,), 2, ("Chaser", "Runner")
    SPEEDS, REACH, STEPS = np.array([0.2, 0.12]), 0.25, 12

    def setup(self) -> None:
        self.position = np.zeros((self.size, 2))

    def reset(self, who: np.ndarray) -> None:
        self.position[who] = self.rng.uniform(-1, 1, (len(who), 2))

    def to_rival(self, who: np.ndarray) -> np.ndarray:
        return self.position[who ^ 1] - self.position[who]

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [np.hstack([self.position[who], self.to_rival(who), self.age[who, None] / self.STEPS])]

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        self.position[who] = np.clip(self.position[who] + self.SPEEDS[who % 2, None] * MOVES[discrete[:, 0]], -1, 1)
        caught = np.abs(self.to_rival(who)).max(1) < self.REACH
        ended = caught | (self.age[who] == self.STEPS - 1)
        return ended * np.where(caught == (who % 2 == 0), 1.0, -1.0), ended

    def expert(self, who: np.ndarray) -> Actions:
        reachable = np.clip(self.position[who, None] + self.SPEEDS[1] * MOVES, -1, 1)
        flee = np.abs(reachable - self.position[who ^ 1, None]).sum(2).argmax(1)
        return choose(np.where(who % 2, flee, towards(self.to_rival(who))))
