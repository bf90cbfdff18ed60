"""The life of one game, from launch through handshake and steps to its end.

To drive a single game, call `wait`, then `reset`, then `wait` and `step` in turn, then `close_all`.
A pool instead hands each call to `accept`, and calls `check` now and then.
"""

import logging
import time
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from tf_trainers.errors import GameError
from tf_trainers.games import Actions, GameStopped
from tf_trainers.specs import BehaviorId
from tf_trainers.unity import limits, ports
from tf_trainers.unity.conversation import FAREWELL, Conversation, Step, read_hello
from tf_trainers.unity.process import Build, describe_exit
from tf_trainers.unity.server import Call, Server
from tf_trainers.unity.side_channels import Frame

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.2
_EXIT_SECONDS = 5  # How long a build that is closing gets before it is killed.
_TOO_LARGE = f"one step's observations pass the limit of {limits.MESSAGE_BYTES // 2**20} MiB"


class Stage(Enum):
    AWAITED = auto()
    WELCOMED = auto()  # Its next message is empty, and has to be answered with a reset.
    STARTING = auto()
    PLAYING = auto()  # It has sent a record.
    CLOSING = auto()


class GameLostError(GameError):
    """The game crashed, hung or quit. Another copy may do better."""


class GameSilentError(GameLostError):
    """The game has owed a message for too long."""


class Connection:
    conversation: Conversation  # From the handshake on.

    def __init__(
        self, build: Build | None, port: int, *, seed: int, timeout: float, areas: int = 1, float_order: str = "auto"
    ) -> None:
        """Launches `build`, if there is one. A server must already be listening on `port`."""
        self.stage = Stage.AWAITED
        self._port, self._seed, self._timeout, self._areas, self._float_order = port, seed, timeout, areas, float_order
        self._peer = ""
        self._call: Call | None = None
        self._reset_to_repeat: bytes | None = None
        self._silence, self._checked_at = 0.0, time.monotonic()
        self._strays = 0
        self._process = build.launch(port) if build else None

    @property
    def awaits_reply(self) -> bool:
        return self._call is not None

    def accept(self, call: Call) -> Step | None:
        """Takes a call to this game's port. A step that comes back awaits `step` or `reset`."""
        if self.stage is Stage.AWAITED and (hello := read_hello(call.message)):
            self._call, self._peer = call, call.peer
            self.conversation = Conversation(hello, self._float_order)
            self.stage, self._silence = Stage.WELCOMED, 0.0
            self.send(self.conversation.welcome(self._seed, self._areas))
            return None
        if call.peer != self._peer or self._call or self.stage is Stage.CLOSING:
            self._strays += 1
            call.answer(FAREWELL)
            return None

        self._call = call
        step = self.conversation.read(call.message)
        if step is None:
            self.dismiss()
            if not self._process:
                raise GameStopped("The game was stopped.")
        elif self._reset_to_repeat:
            reply, self._reset_to_repeat = self._reset_to_repeat, None
            self.conversation.forget_episodes()
            self.send(reply)
            return None
        elif step.reports:
            self.stage, self._silence = Stage.PLAYING, 0.0
        elif self.stage is not Stage.STARTING:
            self._silence = 0.0
        return step

    def wait(self, server: Server) -> Step:
        """Blocks until the next step, on a server that serves no other game."""
        while True:
            call = server.poll(CHECK_SECONDS)
            if call and (step := self.accept(call)):
                return step
            self.check()

    def step(self, actions: Mapping[BehaviorId, Actions], frames: Sequence[Frame] = ()) -> None:
        self.send(self.conversation.step(actions, frames))

    def reset(self, parameters: Mapping[str, float], frames: Sequence[Frame] = (), fast: bool = True) -> None:
        reply = self.conversation.reset(parameters, frames, fast)
        if self.stage is Stage.WELCOMED:
            self.stage = Stage.STARTING
            self._reset_to_repeat = reply if self.conversation.era.drops_first_reset else None
        self.send(reply)

    def send(self, reply: bytes) -> None:
        call, self._call = self._call, None
        if call is None:
            raise RuntimeError("The game is not waiting for a reply.")
        call.answer(reply)

    def check(self) -> None:
        """Raises GameLostError if the game has exited, or has owed a message for too long."""
        now = time.monotonic()
        # A long gap between checks was spent learning, or asleep, and a message may be waiting unread.
        elapsed, self._checked_at = min(now - self._checked_at, 2 * CHECK_SECONDS), now
        if self._call:
            return
        self._silence += elapsed
        code = self.exit_code()
        if code is None and self._silence < (_EXIT_SECONDS if self.stage is Stage.CLOSING else self._timeout):
            return
        if code == 0 and self.stage is Stage.PLAYING and not self.conversation.era.builds_say_goodbye:
            self.stage = Stage.CLOSING
        cause = self._describe_silence() if code is None else self._describe_exit(code)
        kind = GameSilentError if code is None else GameLostError
        raise kind(cause + (self._process.last_words() if self._process else ""))

    def dismiss(self, call: Call | None = None) -> bool:
        """Tells the game to quit, if it waits for a reply or `call` is its own. Returns whether it was told."""
        if call and call.peer == self._peer:
            self._call = call
        if not self._call:
            return False
        self.send(FAREWELL)
        if self.stage in (Stage.STARTING, Stage.PLAYING):
            self.stage, self._silence = Stage.CLOSING, 0.0
        return True

    def exit_code(self) -> int | None:
        """None while a build runs, and for the editor."""
        return self._process.exit_code() if self._process else None

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def is_leaving(self) -> bool:
        """Whether a farewell may yet end this game in good order. A refused handshake does not end a build."""
        if self.stage in (Stage.AWAITED, Stage.WELCOMED):
            return False
        if self._process:
            return self._process.exit_code() is None
        return self.stage is not Stage.CLOSING and self._silence < min(self._timeout, _EXIT_SECONDS)

    def _describe_exit(self, code: int) -> str:
        status = describe_exit(code)
        if self.stage is Stage.AWAITED:
            return (
                f"The game exited before it connected, with {status}. "
                "Check that it runs by itself; a machine without a display needs --no-graphics."
            )
        hint = "" if code else f" A game also exits like this when {_TOO_LARGE}."
        if self.stage is Stage.CLOSING:
            return f"The game quit, with {status}."
        if self.stage is Stage.PLAYING:
            return f"The game crashed, with {status}.{hint}"
        return f"The game connected, but exited before any agent asked for a decision, with {status}.{hint}"

    def _describe_silence(self) -> str:
        waited, longer = f"{self._timeout:g} s", "If it only needs longer, raise --timeout-wait."
        if self.stage is Stage.AWAITED:
            seen = f"Nothing connected to port {self._port} within {waited}"
            if self._strays:
                seen += f", apart from {self._strays} calls that were not a game's handshake"
            if self._process:
                return f"{seen}, though the game is running. Its first scene needs an Agent or Academy. {longer}"
            return f"{seen}. Press Play in the Unity editor, or name a build with --env. {longer}"
        if self.stage is Stage.WELCOMED:
            return f"The game connected, then gave up on the handshake. Its log says why. {longer}"
        if self.stage is Stage.STARTING:
            return (
                f"The game connected, but no agent asked for a decision within {waited}. An agent needs Behavior Type "
                "Default, and a Decision Requester or calls to RequestDecision. If it has them, look in the game's log "
                f"for an error or a refused handshake. {longer}"
            )
        if self.stage is Stage.CLOSING:
            return "The game quit, but its process did not end."
        return (
            f"The game sent nothing for {waited}. It is stuck or paused, no agent asks for decisions any more, "
            f"or {_TOO_LARGE}. {longer}"
        )


def listen_for_editor(server: Server, hosts: list[str], base_port: int | None) -> int:
    """Opens the ports that an editor may dial, and returns the main one."""
    required = base_port or ports.EDITOR_PORT
    usual = [ports.EDITOR_PORT, ports.OLD_EDITOR_PORT]
    # Many configs spell out 5005, the original's default for builds, while their editor dials 5004.
    wanted = usual if required in usual else [required]
    opened = [port for port in wanted if port == required or ports.is_free(hosts, port)]
    for port in opened:
        server.listen(hosts, port)
    logger.info("Listening on port %d. Start training by pressing the Play button in the Unity Editor.", opened[0])
    return opened[0]


def close_all(server: Server, connections: Sequence[Connection]) -> None:
    """Asks the games to quit, and ends those that do not."""
    try:
        for connection in connections:
            connection.dismiss()
        deadline = time.monotonic() + _EXIT_SECONDS
        while any(connection.is_leaving() for connection in connections) and time.monotonic() < deadline:
            call = server.poll(0.01)
            if call and not any(connection.dismiss(call) for connection in connections):
                call.answer(FAREWELL)
    finally:
        for connection in connections:
            connection.kill()
        server.close()
