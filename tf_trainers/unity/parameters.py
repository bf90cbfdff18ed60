"""Gets environment parameters into one game, drawing their values here if the game cannot."""

import copy
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from tf_trainers.games import Report
from tf_trainers.settings import ConstantSettings, Sampler
from tf_trainers.specs import BehaviorId
from tf_trainers.unity.eras import Era
from tf_trainers.unity.side_channels import Frame, constant_frame, sampler_frame

# Where only a reset applies new values, each redraw cuts every episode short, so most must get to finish first.
_EPISODES_PER_AGENT = 10


class ParameterFeed:
    def __init__(self, era: Era, seed: int, stream: Sequence[int], resampling_interval: int | None) -> None:
        """`stream` tells this game's draws from those of the run's other games."""
        self._era, self._seed, self._stream, self._interval = era, seed, stream, resampling_interval
        self._draws_here = not era.has_samplers or bool(resampling_interval)
        self._samplers: dict[str, Sampler] = {}
        self._generators: dict[tuple[str, int], np.random.Generator] = {}
        self._drawn_here: list[str] = []
        self._ticks = self._endings = self._agents = 0
        self.unsent: dict[str, Sampler] = {}
        self.wants_reset = False

    def update(self, parameters: Mapping[str, Sampler]) -> None:
        # Sending a sampler again would restart its sequence in the game, so only changes go out.
        changed = {name: copy.deepcopy(new) for name, new in parameters.items() if self._samplers.get(name) != new}
        self._samplers |= changed
        self.unsent |= changed
        self.wants_reset |= bool(changed) and not self._era.has_side_channels
        if self._draws_here:
            self._drawn_here = [name for name, new in self._samplers.items() if not isinstance(new, ConstantSettings)]

    def observe(self, reports: Mapping[BehaviorId, Report]) -> None:
        """Notes a tick, after which it may be time for new values."""
        if not self._drawn_here:
            return
        deciding = sum(len(report.decisions.agent_id) for report in reports.values() if report.decisions)
        self._endings += sum(len(report.endings.agent_id) for report in reports.values() if report.endings)
        self._ticks += deciding > 0
        self._agents = max(self._agents, deciding)
        if self._interval:
            due = self._ticks > self._interval  # The tick that a reset answers is not played.
        else:
            due = self._endings >= (1 if self._era.has_side_channels else _EPISODES_PER_AGENT * self._agents)
        if due:
            self._ticks = self._endings = 0
            self.unsent |= {name: self._samplers[name] for name in self._drawn_here}
            self.wants_reset |= bool(self._interval) or not self._era.has_side_channels

    def take(self) -> tuple[dict[str, float], list[Frame]]:
        """What has not been sent yet, as reset parameters or as frames, whichever this game reads."""
        values, frames = {}, []
        for name, sampler in self.unsent.items():
            if isinstance(sampler, ConstantSettings):
                values[name] = sampler.value
            elif self._draws_here:
                values[name] = sampler.draw(self._generator(name, sampler.seed))
            else:
                frames.append(sampler_frame(name, sampler, int(self._generator(name, sampler.seed).integers(2**31))))
        self.unsent, self.wants_reset = {}, False
        if not self._era.has_side_channels:
            return values, []
        return {}, frames + [constant_frame(name, value, self._era) for name, value in values.items()]

    def _generator(self, name: str, seed: int) -> np.random.Generator:
        if (name, seed) not in self._generators:
            entropy = (self._seed if seed == -1 else seed) % 2**32, zlib.crc32(name.encode()), *self._stream
            self._generators[name, seed] = np.random.default_rng(entropy)
        return self._generators[name, seed]
