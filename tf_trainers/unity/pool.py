"""All the games of a run, served by the caller's thread, and restarted when they fail."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tf_trainers.errors import ConfigError, GameError
from tf_trainers.games import Actions, GameStopped, Tick
from tf_trainers.settings import EngineSettings, EnvironmentSettings, Sampler
from tf_trainers.specs import BehaviorId
from tf_trainers.stats import Aggregation
from tf_trainers.unity import ports
from tf_trainers.unity.connection import CHECK_SECONDS, Connection, GameLostError, Stage, close_all, listen_for_editor
from tf_trainers.unity.parameters import ParameterFeed
from tf_trainers.unity.polled_server import open_server
from tf_trainers.unity.process import Build, describe_exit, find_executable
from tf_trainers.unity.server import Call, Server
from tf_trainers.unity.side_channels import STATS, Frame, engine_frames, read_stat

logger = logging.getLogger(__name__)

_BUSY_SECONDS = 0.7  # With no check for this long, the caller is learning, saving or compiling.


@dataclass
class _Seat:
    """A place for one game, which outlasts its restarts."""

    index: int
    port: int
    build: Build | None
    connection: Connection
    feed: ParameterFeed | None = None  # From the handshake on.
    fresh: bool = True
    must_reset: bool = False
    has_played: bool = False
    lost: Connection | None = None  # The last one whose end was reported.
    stats: list[tuple[str, float, Aggregation]] = field(default_factory=list)
    restart_times: list[float] = field(default_factory=list)


class UnityGames:
    """The `Games` of a run: `num_envs` copies of a build, or else the editor."""

    _server: Server  # From `start` on.

    def __init__(
        self,
        env: EnvironmentSettings,
        engine: EngineSettings,
        seed: int,
        log_folder: Path | None,
        *,
        command: Sequence[str] | None = None,
    ) -> None:
        """`command` starts the game, in place of the executable at `env.env_path`."""
        self._command = command or ([str(find_executable(env.env_path))] if env.env_path else None)
        if env.num_envs > 1 and not self._command:
            raise ConfigError("The editor is a single game. To use --num-envs, name a build with --env.")
        self._env, self._engine, self._seed, self._log_folder = env, engine, seed, log_folder
        # Games without side channels have two speeds, both set in their scene.
        self._fast = engine.time_scale > 1
        self._parameters: dict[str, Sampler] = {}
        self._seats: list[_Seat] = []
        self._seat_at: dict[int, _Seat] = {}
        self.longest_wait = CHECK_SECONDS  # Of `receive`. A caller with other work shortens it.
        self._next_check = 0.0
        self._closing = threading.Event()
        self._running = False

    def start(self) -> None:
        self._server, self._running = open_server(), True
        hosts, base_port = ports.hosts_for(self._env.listen_address), self._env.base_port
        try:
            if not self._command:
                self._add_seat(listen_for_editor(self._server, hosts, base_port), None)
                return
            for index in range(self._env.num_envs):
                port = base_port + index if base_port else ports.free_port(hosts)
                self._server.listen(hosts, port)
                self._add_seat(port, self._build(self._command, index))
            threading.Thread(target=self._watch, name="game watcher", daemon=True).start()
        except BaseException:
            self.close()
            raise

    def receive(self) -> list[Tick]:
        ticks: list[Tick] = []
        now = time.monotonic()
        deadline = now + self.longest_wait
        while len(ticks) < len(self._seats) and now < deadline:
            call = self._server.poll(0 if ticks else deadline - now)
            if call and (tick := self._accept(call)):
                ticks.append(tick)
            now = time.monotonic()
            if not call:
                break
        if now >= self._next_check:
            self._next_check = now + CHECK_SECONDS / 2
            for seat in self._seats:
                self._check(seat)
        return ticks

    def reply(self, game: int, actions: Mapping[BehaviorId, Actions]) -> None:
        seat = self._seats[game]
        feed = seat.feed
        assert feed is not None
        if feed.wants_reset:
            self._reset(seat, feed)
        else:
            seat.connection.step(actions, feed.take()[1] if feed.unsent else ())

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._parameters.update(parameters)
        for seat in self._seats:
            if seat.feed:
                seat.feed.update(parameters)

    def reset(self) -> None:
        for seat in self._seats:
            seat.must_reset = True

    def close(self) -> None:
        if self._running:
            self._running = False
            self._closing.set()
            close_all(self._server, [seat.connection for seat in self._seats])

    def _build(self, command: Sequence[str], index: int) -> Build:
        return Build(
            command,
            self._env.env_args or (),
            log=self._log_folder / f"Player-{index}.log" if self._log_folder else None,
            headless=self._engine.no_graphics or (self._engine.no_graphics_monitor and index > 0),
            pass_port_flag=self._env.pass_port_flag,
        )

    def _add_seat(self, port: int, build: Build | None) -> None:
        index = len(self._seats)
        self._seat_at[port] = seat = _Seat(index, port, build, self._connect(build, port, index))
        self._seats.append(seat)

    def _connect(self, build: Build | None, port: int, launch: int) -> Connection:
        env = self._env
        return Connection(
            build,
            port,
            seed=self._seed + launch,
            timeout=env.timeout_wait,
            areas=env.num_areas,
            float_order=env.image_float_order.value,
        )

    def _accept(self, call: Call) -> Tick | None:
        seat = self._seat_at.get(call.port) or self._seats[0]  # The editor has a second port.
        step = seat.connection.accept(call)
        if step is None:
            return None
        if seat.feed is None:
            self._set_up(seat)
            return None
        if step.frames:
            seat.stats += [read_stat(payload) for channel, payload in step.frames if channel == STATS]
        if seat.must_reset:
            self._reset(seat, seat.feed)
            return None
        if not step.reports and not seat.stats:
            self.reply(seat.index, {})
            return None
        seat.feed.observe(step.reports)
        tick = Tick(seat.index, seat.connection.conversation.info, step.reports, seat.stats, seat.fresh)
        seat.stats, seat.fresh, seat.has_played = [], False, True
        return tick

    def _set_up(self, seat: _Seat) -> None:
        """Ends the handshake with the first reset, which carries every setting."""
        conversation = seat.connection.conversation
        era, brains = conversation.era, conversation.brains.values()
        if era.has_untrained_brains and not any(brain.trainable for brain in brains):
            raise GameError(
                f"None of the game's brains ({', '.join(repr(brain.name) for brain in brains)}) can be trained. "
                "Set one's Brain Type to External or, from SDK 0.6, tick Control in the Academy's Broadcast Hub."
            )
        if seat.index == 0 and not seat.restart_times:
            logger.info(
                "Connected to Unity environment with package version %s and communication version %s",
                ".".join(map(str, era.package)),
                conversation.info.protocol,
            )
        stream = seat.index, len(seat.restart_times)
        seat.feed = ParameterFeed(era, self._seed, stream, self._env.resampling_interval)
        seat.feed.update(self._parameters)
        self._reset(seat, seat.feed, engine_frames(self._engine, era))

    def _reset(self, seat: _Seat, feed: ParameterFeed, frames: Sequence[Frame] = ()) -> None:
        values, parameter_frames = feed.take()
        seat.connection.reset(values, [*frames, *parameter_frames], self._fast)
        seat.fresh, seat.must_reset = True, False

    def _check(self, seat: _Seat) -> None:
        try:
            seat.connection.check()
        except GameLostError as loss:
            seat.lost = seat.connection
            seat.connection.kill()
            if not seat.build or not seat.has_played:  # Another try would only fail in the same way.
                raise
            if limit := self._restart_limit(seat):
                kind = GameStopped if seat.connection.stage is Stage.CLOSING else GameError
                reason = f"Game {seat.index} is not restarted, as {limit}. " if self._env.max_lifetime_restarts else ""
                raise kind(f"{reason}{loss}") from None
            logger.warning("Restarting game %d. %s", seat.index, loss)
            seat.restart_times.append(time.monotonic())
            # A new seed, or the game would replay its first episodes, and perhaps its crash.
            launch = seat.index + len(self._seats) * len(seat.restart_times)
            seat.connection, seat.feed = self._connect(seat.build, seat.port, launch), None

    def _watch(self) -> None:
        """Names a crash that `receive` is not there to find. An update may take minutes."""
        while not self._closing.wait(_BUSY_SECONDS):
            if time.monotonic() < self._next_check + _BUSY_SECONDS:
                continue
            for seat in self._seats:
                connection = seat.connection
                if (code := connection.exit_code()) and seat.has_played and seat.lost is not connection:
                    seat.lost = connection
                    logger.warning(
                        "Game %d has crashed, with %s. The work under way is finished first.",
                        *(seat.index, describe_exit(code)),
                    )

    def _restart_limit(self, seat: _Seat) -> str | None:
        """The limit that another restart would pass, if any."""
        env, now = self._env, time.monotonic()
        if 0 <= env.max_lifetime_restarts <= len(seat.restart_times):
            return f"--max-lifetime-restarts is {env.max_lifetime_restarts}"
        period = env.restarts_rate_limit_period_s
        if 0 <= env.restarts_rate_limit_n <= sum(now - then < period for then in seat.restart_times):
            return f"--restarts-rate-limit-n allows {env.restarts_rate_limit_n} in {period:g} s"
        return None
