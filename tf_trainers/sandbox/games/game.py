"""What every game provides."""

from abc import ABC, abstractmethod

import numpy as np

Actions = tuple[np.ndarray, np.ndarray]  # [N, continuous] floats, and [N, branches] integers
Outcome = tuple[np.ndarray, np.ndarray]  # [N] each agent's reward, and [N] whether its episode ended


class Game(ABC):
    """Holds `size` agents. Every method takes `who`, the indices of the agents concerned."""

    name: str
    size: int
    shapes: tuple[tuple[int, ...], ...]  # per sensor: (size,), (most entities, features) or (height, width, 3)
    horizon = 1000
    continuous = 0
    branches: tuple[int, ...] = ()
    goals: tuple[int, ...] = ()  # Which sensors are goal signals.
    teams = 1  # Agent i is in team i % teams.
    team_names: tuple[str, ...] = ()  # Where each team is a behavior of its own.
    group_size = 0  # If set, every reward is a group reward.
    first_protocol = "API-4"  # The oldest that can carry this game.

    def __init__(self, rng: np.random.Generator, size: int = 0) -> None:
        self.rng = rng
        self.size = size or self.size
        self.age = np.zeros(self.size, int)  # Decisions so far in each episode. Whoever runs the game keeps it.
        self.parameters = {"height": 1.0}  # No game heeds this one; old trainers can only set what a game lists.
        self.setup()

    @classmethod
    def table_size(cls) -> int:
        """How many agents share one episode."""
        return cls.group_size or cls.teams

    @abstractmethod
    def setup(self) -> None:
        """Allocates the state."""

    @abstractmethod
    def reset(self, who: np.ndarray) -> None:
        """Starts an episode."""

    @abstractmethod
    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        """One array per sensor, with a row per agent. A camera's row is a scene: the arguments of `draw`."""

    @abstractmethod
    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        """Plays one decision."""

    @abstractmethod
    def expert(self, who: np.ndarray) -> Actions:
        """What a very good player would do now."""

    def forbidden(self, who: np.ndarray) -> np.ndarray | None:
        """[N, sum of the branches] bool."""
        return None

    def draw(self, *scene: int) -> np.ndarray:
        """[height, width, 3] uint8."""
        raise TypeError(f"{self.name} has no camera")


def steer(continuous: np.ndarray) -> Actions:
    return continuous, np.zeros((len(continuous), 0), int)


def choose(*branches: np.ndarray) -> Actions:
    return np.zeros((len(branches[0]), 0)), np.stack(branches, 1).astype(int)
