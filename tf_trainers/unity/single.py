"""One game that a script steps by hand."""

import atexit
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tf_trainers.errors import GameError
from tf_trainers.games import Actions, GameStopped
from tf_trainers.settings import EngineSettings, Sampler
from tf_trainers.specs import BehaviorId
from tf_trainers.unity import ports
from tf_trainers.unity.connection import Connection, GameLostError, Stage, close_all, listen_for_editor
from tf_trainers.unity.conversation import Step
from tf_trainers.unity.parameters import ParameterFeed
from tf_trainers.unity.polled_server import open_server
from tf_trainers.unity.process import Build, find_executable
from tf_trainers.unity.side_channels import Frame, engine_frames


class SingleGame:
    """A build or the editor, from the end of its handshake. `reset` comes first."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        port: int | None = None,
        *,
        seed: int = 0,
        timeout: float = 60,
        arguments: Sequence[str] = (),
        headless: bool = False,
        log: Path | None = None,
        areas: int = 1,
    ) -> None:
        """Without a `port`, a build gets a free one and the editor its usual ones."""
        build = None
        if path is not None:
            executable = find_executable(os.fspath(path).strip())
            build = Build([str(executable)], [str(argument) for argument in arguments], log=log, headless=headless)
        hosts = ports.hosts_for("localhost")
        self._server = open_server()
        self._connections: list[Connection] = []  # Empty until the launch, and after the end.
        self._must_reset = False
        try:
            if build:
                self.port = port or ports.free_port(hosts)
                self._server.listen(hosts, self.port)
            else:
                self.port = listen_for_editor(self._server, hosts, port)
            self._connection = Connection(build, self.port, seed=int(seed), timeout=timeout, areas=areas)
            self._connections.append(self._connection)
            self.greeting = self._wait()
        except BaseException:
            self.close()
            raise
        atexit.register(self.close)
        self.conversation = self._connection.conversation
        self.era = self.conversation.era
        self.frames: list[Frame] = []  # They leave with the next reply.
        self._feed = ParameterFeed(self.era, int(seed), (), None)
        self._fast = True

    def set_engine(self, engine: EngineSettings) -> None:
        self._fast = engine.time_scale > 1  # Games without side channels have two speeds, and switch at a reset.
        self.frames += engine_frames(engine, self.era)

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        """They leave with the next reply or, if the game has no side channels, with the next reset."""
        self._feed.update(parameters)

    def reset(self) -> Step:
        if not self._connection.awaits_reply:  # As after Ctrl+C during a step.
            self._wait()
        self._must_reset = False
        values, parameter_frames = self._feed.take()
        frames, self.frames = self.frames + parameter_frames, []
        self._connection.reset(values, frames, self._fast)
        return self._wait()

    def step(self, actions: Mapping[BehaviorId, Actions]) -> Step:
        return self.exchange(self.reply(actions))

    def reply(self, actions: Mapping[BehaviorId, Actions]) -> bytes:
        """What `step` would send."""
        if self._must_reset:
            raise GameError("The game's last message could not be used, so it cannot be answered. Reset the game.")
        if not self._connection.awaits_reply:
            return b""
        frames, self.frames = self.frames, []
        if self._feed.unsent and self.era.has_side_channels:
            frames += self._feed.take()[1]
        return self.conversation.step(actions, frames)

    def exchange(self, reply: bytes) -> Step:
        """After an interrupted step, this only finishes that one."""
        if self._connection.awaits_reply:
            self._connection.send(reply)
        step = self._wait()
        self._feed.observe(step.reports)
        return step

    def close(self) -> None:
        """Safe to call twice."""
        atexit.unregister(self.close)
        connections, self._connections = self._connections, []
        close_all(self._server, connections)

    def _wait(self) -> Step:
        if not self._connections:
            raise GameStopped("The game has ended.")
        try:
            return self._connection.wait(self._server)
        except GameLostError as loss:
            if self._connection.stage is not Stage.CLOSING:
                raise
            self.close()
            raise GameStopped(str(loss)) from None
        except GameStopped:
            self.close()
            raise
        except GameError:
            self._must_reset = True
            raise
