"""Games of continuous control."""

import numpy as np

from tf_trainers.sandbox.games.game import Actions, Game, Outcome, steer


class Balance(Game):
    """Keep a ball on a tilting plate. Random play scores about 1, perfect play 100."""

    name, size, shapes, continuous = "Balance", 12, ((8,),), 2
    TURN = 0.17

    def setup(self) -> None:
        self.state = np.zeros((self.size, 8))

    def reset(self, who: np.ndarray) -> None:
        self.state[who] = 0
        self.state[who, :2] = self.rng.uniform(-self.TURN, self.TURN, (len(who), 2))
        self.state[who, 2:4] = self.rng.uniform(-1.5, 1.5, (len(who), 2))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.state[who]]

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        state = self.state[who]
        tilt, position, velocity = state[:, :2], state[:, 2:4], state[:, 4:6]
        np.clip(tilt + self.TURN * np.clip(continuous, -1, 1), -0.5, 0.5, out=tilt)
        velocity += 0.7 * np.sin(tilt)
        position += 0.1 * velocity
        state[:, 6] = 4 - (tilt * position).sum(1)
        state[:, 7] = -(tilt * velocity).sum(1)
        self.state[who] = state
        fell = np.abs(position).max(1) > 3
        return np.where(fell, -1.0, 0.1), fell

    def expert(self, who: np.ndarray) -> Actions:
        tilt, position, velocity, _ = np.split(self.state[who], 4, axis=1)
        wanted = -0.2 * position - 0.5 * velocity
        return steer(np.clip(2 * (wanted - tilt), -1, 1))


class Limbs(Game):
    """Match a moving pose with 39 joints. Random play scores about 25, perfect play 100."""

    name, size, shapes, continuous, horizon = "Limbs", 10, ((243,),), 39, 200

    def setup(self) -> None:
        fixed = np.random.default_rng(0)
        self.sense = fixed.normal(size=(16, 243)) / 4
        self.pose = fixed.normal(size=(16, 39)) / 6
        self.latent = np.zeros((self.size, 16))

    def reset(self, who: np.ndarray) -> None:
        self.latent[who] = self.rng.normal(size=(len(who), 16))

    def observe(self, who: np.ndarray) -> list[np.ndarray]:
        return [self.latent[who] @ self.sense]

    def act(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> Outcome:
        error = ((continuous - self.expert(who)[0]) ** 2).mean(1)
        drift = self.rng.normal(size=(len(who), 16))
        self.latent[who] = 0.95 * self.latent[who] + 0.31 * drift
        return 0.5 * np.exp(-4 * error), np.zeros(len(who), bool)

    def expert(self, who: np.ndarray) -> Actions:
        return steer(np.tanh(self.latent[who] @ self.pose))
