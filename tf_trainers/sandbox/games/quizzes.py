"""Games that ask one question after another. Each needs one feature of a trainer, and perfect play scores 1."""

import numpy as np

from tf_trainers.sandbox.games.game import Actions, Game, Outcome, choose


class Recall(Game):
    """Repeat a cue shown three steps before. Without memory 0.5 at best."""

    name, size, shapes, branches = "Recall", 16, ((36,), (1,)), (2,)

    def setup(self) -> None:
        self.cue = np.zeros(self.size, int)

    def reset(self, who: np.ndarray) -> None:
        self.cue[who] = self.rng.integers(2, size=len(who))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        phase = self.age[who] % 4
        seen = np.zeros((len(who), 36))
        seen[np.arange(len(who)), phase] = 1
        seen[:, 4] = np.where(phase == 0, 2 * self.cue[who] - 1, 0)
        return [seen, self.age[who, None] / 64]

    def asked(self, who: np.ndarray) -> np.ndarray:
        return self.age[who] % 4 == 3

    def forbidden(self, who: np.ndarray) -> np.ndarray:
        # One legal action until the question, so the cue cannot be carried in an action.
        return np.stack([np.zeros(len(who), bool), ~self.asked(who)], 1)

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        asked = self.asked(who)
        reward = (asked & (discrete[:, 0] == self.cue[who])) / 16
        self.reset(who[asked])
        return reward, self.age[who] == 63

    def expert(self, who: np.ndarray) -> Actions:
        return choose(self.cue[who] * self.asked(who))


class Quiz(Game):
    """Ten questions an episode, each posed by `reset` and marked against the expert's answer."""

    def score(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> np.ndarray:
        return (discrete == self.expert(who)[1]).mean(1)

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        reward = self.score(who, continuous, discrete) / 10
        self.reset(who)
        return reward, self.age[who] == 9


class Pick(Quiz):
    """Name the largest allowed number on each of two branches. Random play scores 0.33."""

    name, size, shapes, branches, first_protocol = "Pick", 8, ((4,), (3,)), (4, 3), "API-5"

    def setup(self) -> None:
        self.numbers = np.zeros((self.size, 7))
        self.banned = np.zeros(self.size, int)

    def reset(self, who: np.ndarray) -> None:
        self.numbers[who] = self.rng.uniform(-1, 1, (len(who), 7))
        self.banned[who] = self.rng.integers(4, size=len(who))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.numbers[who, :4], self.numbers[who, 4:]]

    def forbidden(self, who: np.ndarray) -> np.ndarray:
        return np.arange(7) == self.banned[who, None]

    def expert(self, who: np.ndarray) -> Actions:
        allowed = np.where(self.forbidden(who), -9, self.numbers[who])
        return choose(allowed[:, :4].argmax(1), allowed[:, 4:].argmax(1))


class Hybrid(Pick):
    """Pick, and also echo two of the numbers with continuous actions."""

    name, continuous, first_protocol = "Hybrid", 2, "1.3.0"

    def score(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> np.ndarray:
        echo, best = self.expert(who)
        return (np.exp(-8 * ((continuous - echo) ** 2).mean(1)) + (discrete == best).mean(1)) / 2

    def expert(self, who: np.ndarray) -> Actions:
        return 0.8 * self.numbers[who, :2], super().expert(who)[1]


class Signal(Quiz):
    """Name the side on which a camera shows a light, or the other side if the vector says so.

    Either sensor alone scores 0.5, and a sum of what each suggests 0.75 at best.
    """

    name, size, shapes, branches = "Signal", 16, ((2,), (20, 20, 3)), (2,)

    def setup(self) -> None:
        self.light = np.zeros((self.size, 2), int)  # Its side and its row.
        self.contrary = np.zeros(self.size, int)

    def reset(self, who: np.ndarray) -> None:
        self.light[who] = self.rng.integers((2, 3), size=(len(who), 2))
        self.contrary[who] = self.rng.integers(2, size=len(who))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [np.eye(2)[self.contrary[who]], self.light[who]]

    def draw(self, *scene: int) -> np.ndarray:
        side, row = scene
        pixels = np.full(self.shapes[1], (10, 20, 30), np.uint8)
        pixels[2 + 2 * row : 14 + 2 * row, 1 + 10 * side : 9 + 10 * side] = 255, 230, 160
        return pixels

    def expert(self, who: np.ndarray) -> Actions:
        return choose(self.light[who, 0] ^ self.contrary[who])


class Seek(Quiz):
    """Name the colour of the marked one among two to eight entities. Random play scores 0.33."""

    name, size, shapes, branches, first_protocol = "Seek", 16, ((1,), (8, 4)), (3,), "1.5.0"

    def setup(self) -> None:
        self.entities = np.zeros((self.size, 8, 4))  # The mark, then the colour as one-hot. Unused rows are zero.

    def reset(self, who: np.ndarray) -> None:
        present = self.rng.integers(2, 9, size=(len(who), 1))
        marked = np.arange(8) == self.rng.integers(present)
        colours = np.eye(3)[self.rng.integers(3, size=(len(who), 8))]
        self.entities[who] = np.dstack([marked, colours]) * (np.arange(8) < present)[..., None]

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.age[who, None] / 10, self.entities[who]]

    def expert(self, who: np.ndarray) -> Actions:
        entities = self.entities[who]
        return choose((entities[..., :1] * entities[..., 1:]).sum(1).argmax(1))


class Goal(Quiz):
    """Name the largest of three numbers or the smallest, as a goal signal says. Without it 0.5 at best."""

    name, size, shapes, branches, goals, first_protocol = "Goal", 16, ((3,), (2,)), (3,), (1,), "1.5.0"

    def setup(self) -> None:
        self.numbers = np.zeros((self.size, 3))
        self.wants_smallest = np.zeros(self.size, int)

    def reset(self, who: np.ndarray) -> None:
        self.numbers[who] = self.rng.uniform(-1, 1, (len(who), 3))
        self.wants_smallest[who] = self.rng.integers(2, size=len(who))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.numbers[who], np.eye(2)[self.wants_smallest[who]]]

    def expert(self, who: np.ndarray) -> Actions:
        numbers = self.numbers[who]
        return choose(np.where(self.wants_smallest[who], numbers.argmin(1), numbers.argmax(1)))
