"""Games of finding the way to a goal."""

import numpy as np

from tf_trainers.sandbox.games.game import Actions, Game, Outcome, choose

MOVES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])  # Stay, up, down, left, right.


def towards(offset: np.ndarray) -> np.ndarray:
    """For each row of `offset`, the move that goes furthest that way."""
    return (offset @ MOVES.T).argmax(1)


class Grid(Game):
    """Walk to a goal seen through a camera; walls are masked. Perfect play scores 0.98."""

    name, size, shapes, branches, horizon = "Grid", 9, ((64, 84, 3),), (5,), 100

    def setup(self) -> None:
        self.cells = np.zeros((self.size, 4), int)  # The agent's row and column, then the goal's.

    def reset(self, who: np.ndarray) -> None:
        start = self.rng.integers(25, size=len(who))
        goal = (start + self.rng.integers(1, 25, size=len(who))) % 25
        self.cells[who] = np.stack([*divmod(start, 5), *divmod(goal, 5)], 1)

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.cells[who]]

    def draw(self, *scene: int) -> np.ndarray:
        pixels = np.full(self.shapes[0], 40, np.uint8)
        pixels[..., 0] += np.arange(84, dtype=np.uint8) // 3
        for (row, column), colour in (scene[2:], 1), (scene[:2], 2):
            pixels[2 + 12 * row : 13 + 12 * row, 2 + 16 * column : 17 + 16 * column, colour] = 255
        return pixels

    def forbidden(self, who: np.ndarray) -> np.ndarray:
        target = self.cells[who, None, :2] + MOVES
        return ((target < 0) | (target > 4)).any(2)

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        self.cells[who, :2] = np.clip(self.cells[who, :2] + MOVES[discrete[:, 0]], 0, 4)
        arrived = (self.cells[who, :2] == self.cells[who, 2:]).all(1)
        return np.where(arrived, 1.0, -0.01), arrived

    def expert(self, who: np.ndarray) -> Actions:
        return choose(towards(self.cells[who, 2:] - self.cells[who, :2]))


class Maze(Game):
    """Follow a winding corridor to its end, where the only reward is. Random play 0, perfect play 1.

    The parameter `distance` is how many cells from the end an episode starts.
    """

    WAY = np.array(["UDLR".index(letter) for letter in "RRRRRDDLLLLLDDRRRRRDDLLLLL"])  # The move out of each cell.
    name, size, shapes, branches, horizon = "Maze", 16, ((len(WAY) + 1,),), (4,), 64

    def setup(self) -> None:
        self.parameters["distance"] = len(self.WAY)
        self.cell = np.zeros(self.size, int)

    def reset(self, who: np.ndarray) -> None:
        self.cell[who] = len(self.WAY) - round(np.clip(self.parameters["distance"], 1, len(self.WAY)))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [1.0 * (self.cell[who, None] == np.arange(len(self.WAY) + 1))]

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        cell, move = self.cell[who], discrete[:, 0]
        back = (cell > 0) & (move == self.WAY[cell - 1] ^ 1)  # Opposite moves differ in their last bit.
        self.cell[who] = cell + (move == self.WAY[cell]) - back
        arrived = self.cell[who] == len(self.WAY)
        return 1.0 * arrived, arrived

    def expert(self, who: np.ndarray) -> Actions:
        return choose(self.WAY[self.cell[who]])
