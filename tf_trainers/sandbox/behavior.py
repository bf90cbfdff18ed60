"""One game's agents: the records that they send, and what actions do to them."""

import itertools

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.brains import brain_parameters
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Info
from tf_trainers.sandbox.games.game import Game
from tf_trainers.sandbox.options import Options
from tf_trainers.sandbox.report import BreachError, GameReport
from tf_trainers.sandbox.sensors import Sensors
from tf_trainers.sandbox.side_channels import SideChannels

Record = tuple[int, bytes]  # An agent's index, and its AgentInfo.


class Academy:
    """What all the behaviors of one process share."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.era = Era(options.protocol, options.package)
        self.report = GameReport(options.arguments)
        self.side_channels = SideChannels(self.era, self.report)
        self.capabilities = self.era.capabilities  # The handshake narrows them to those that the trainer has too.
        self.fresh_ids = itertools.count(1_000_001)


class Behavior:
    def __init__(self, game: Game, academy: Academy, first_id: int, trainable: bool = True) -> None:
        self.game, self.trainable = game, trainable
        self._academy, self._era, self._report = academy, academy.era, academy.report
        options = academy.options
        self._sensors = Sensors(game, self._era, options, academy.capabilities)

        teams = options.teams or game.teams
        name = (options.name or game.name) if trainable else f"Scripted{game.name}"
        names = game.team_names or (name,) * teams
        self.everyone = np.arange(game.size)
        team_of = (self.everyone // (game.group_size or 1) % teams).tolist()
        self._name_of = [names[team] for team in team_of]
        self.key_of = [f"{names[team]}?team={team}" if self._era.since("API-13") else names[team] for team in team_of]
        self.keys = list(dict.fromkeys(self.key_of))

        self._id_fields = [wire.integer(Info.ID, first_id + agent) for agent in range(game.size)]
        self._branch_starts = np.cumsum((0, *game.branches[:-1]))
        self._unsent_reward = np.zeros(game.size)
        self._total = np.zeros(game.size)
        self._done = np.zeros(game.size, bool)
        self._timed_out = np.zeros(game.size, bool)
        self.playing = np.ones(game.size, bool)
        self.announced = False
        self.reset()

    def brains(self) -> list[bytes]:
        gray = self._academy.options.grayscale
        return [brain_parameters(self.game, key, self._era, self.trainable, gray) for key in self.keys]

    def reset(self) -> None:
        """Starts every episode anew, and sends no word of the old ones."""
        self._restart(self.everyone)
        self._unsent_reward[:] = 0
        self._done[:] = False

    def records(self, who: np.ndarray) -> list[Record]:
        """Hands over each agent's observation, and the reward and flags gathered since its last record."""
        if not len(who):
            return []
        masks = self._forbidden(who)
        group_size, sensors_last = self.game.group_size, self._era.since("API-12")
        sensors = self._sensors.encode(who, poisoned=0 < self._academy.options.nan_after <= self._report.steps)
        columns = who.tolist(), sensors, self._unsent_reward[who].tolist(), self._done[who].tolist()
        records = []
        for row, (agent, seen, reward, done) in enumerate(zip(*columns, strict=True)):
            info = b"" if group_size else wire.real(Info.REWARD, reward)
            if done:
                info += wire.integer(Info.DONE, True) + wire.integer(Info.TIMED_OUT, bool(self._timed_out[agent]))
            info += self._id_fields[agent]
            if masks is not None:
                info += wire.blob(Info.MASK, masks[row].tobytes())
            info = info + seen if sensors_last else seen + info
            if group_size:
                info += wire.integer(Info.GROUP, 1 + agent // group_size) + wire.real(Info.GROUP_REWARD, reward)
            records.append((agent, info))
        self._unsent_reward[who] = 0
        self._done[who] = False
        return records

    def advance(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> list[Record]:
        """Plays one decision, and returns the terminal records of the episodes that it ended."""
        game = self.game
        if self.trainable:
            self._check(who, continuous, discrete)
            self._report.steps += len(who)
        reward, ended = game.act(who, continuous, discrete)
        game.age[who] += 1
        self._unsent_reward[who] += reward
        if game.group_size:  # The report credits a group's reward to its fallen members too.
            earned = np.zeros(game.size // game.group_size)
            earned[who // game.group_size] = reward
            self._total += earned.repeat(game.group_size)
        else:
            self._total[who] += reward
        timed_out = self._timed_out[who] = ~ended & (game.age[who] >= game.horizon)
        over = who[ended | timed_out]
        return self._end(over) if len(over) else []

    def interrupt(self) -> None:
        """Ends every episode under way, as an old academy does at its own step limit."""
        under_way = np.flatnonzero(self.game.age > 0)
        self._timed_out[under_way] = True
        self._end(under_way)

    def _forbidden(self, who: np.ndarray) -> np.ndarray | None:
        return self.game.forbidden(who) if self._era.since("API-5") else None

    def _check(self, who: np.ndarray, continuous: np.ndarray, discrete: np.ndarray) -> None:
        if not np.isfinite(continuous).all():
            self._report.breach("an action is not finite")
        if self.game.branches:
            if (discrete < 0).any() or (discrete >= self.game.branches).any():
                raise BreachError("a discrete action is out of range")
            masks = self._forbidden(who)
            if masks is not None and np.take_along_axis(masks, discrete + self._branch_starts, 1).any():
                self._report.breach("a masked action was chosen")

    def _end(self, over: np.ndarray) -> list[Record]:
        self._done[over] = True
        # Before API-14 the done flag rides on the first observation of the next episode.
        terminal = self.records(over) if self._era.since("API-14") else []
        returning = over
        if size := self.game.group_size:  # Members are disabled until their whole group is over.
            disabled = ~self.playing
            self.playing[over] = False
            returning = np.flatnonzero(~self.playing.reshape(-1, size).any(1).repeat(size))
            self._renumber(returning[disabled[returning]])
        if self.trainable:
            for agent, total in zip(returning.tolist(), self._total[returning].tolist(), strict=True):
                self._report.episodes.setdefault(self._name_of[agent], []).append((self._report.steps, round(total, 4)))
        self._restart(returning)
        if self._era.protocol in ("API-14", "0.15.0") or self._academy.options.fresh_ids:
            self._renumber(over)
        return terminal

    def _restart(self, who: np.ndarray) -> None:
        self.game.parameters.update(self._academy.side_channels.parameters())
        self.game.age[who] = 0
        self.game.reset(who)
        self._total[who] = 0
        self.playing[who] = True

    def _renumber(self, who: np.ndarray) -> None:
        for agent in who.tolist():
            self._id_fields[agent] = wire.integer(Info.ID, next(self._academy.fresh_ids))
