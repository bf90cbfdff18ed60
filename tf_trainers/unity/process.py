"""Finds, starts and ends a built game."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from tf_trainers.errors import GameError

# Ends the game when its input closes, which happens however the trainer dies. Unlike a parent-death signal or a
# job object, that works on every system.
_GUARD = """
import os, signal, sys
sys.stdin.read()
game = int(sys.argv[1])
os.killpg(game, signal.SIGKILL) if os.name == "posix" else os.kill(game, signal.SIGTERM)
"""
_TAIL_BYTES, _TAIL_LINES = 4000, 15


def find_executable(env_path: str, platform: str = sys.platform) -> Path:
    """The program that `--env` means. An existing one is used as given; otherwise the extension is optional."""
    given = Path(env_path).expanduser().absolute()
    stem = given.with_suffix("") if given.suffix.lower() in (".app", ".exe", ".x86_64", ".x86") else given
    if platform == "darwin":
        folder = Path(f"{stem}.app", "Contents", "MacOS")
        guesses = [folder / stem.name, *sorted(folder.glob("*"))]
    elif platform == "win32":
        inside = [path for path in sorted(stem.glob("*.exe")) if not path.name.startswith("UnityCrashHandler")]
        guesses = [Path(f"{stem}.exe"), *inside]
    else:
        guesses = [Path(f"{stem}.x86_64"), Path(f"{stem}.x86"), stem, *sorted(stem.glob("*.x86_64"))]
    for path in (given, *guesses):
        if path.is_file():
            return path
    raise GameError(
        f"There is no game at {given}; {guesses[0]} does not exist either. "
        "Give --env the path of a build for this system, or leave it out to train in the editor."
    )


class Build:
    """How to start one copy of a built game."""

    def __init__(
        self,
        command: Sequence[str],
        arguments: Sequence[str] = (),
        *,
        log: Path | None = None,
        headless: bool = False,
        pass_port_flag: bool = True,
    ) -> None:
        """`arguments` are the user's. They go last, and a `-logFile` among them replaces `log`."""
        self._command, self._arguments = list(command), list(arguments)
        self._flags = ["-nographics", "-batchmode"] if headless else []
        self._port_flags = ["--mlagents-port", "--port"] if pass_port_flag else ["--mlagents-port"]
        self._own_log = self._log = log.absolute() if log else None
        self._logs_to_console = False
        for flag, value in zip(arguments, [*arguments[1:], "-"], strict=False):
            if flag.lower() == "-logfile":
                self._logs_to_console = value.startswith("-") or value == "/dev/stdout"
                self._own_log, self._log = None, None if self._logs_to_console else Path(value)

    def launch(self, port: int) -> GameProcess:
        command = self._command + self._flags
        for flag in self._port_flags:
            command += [flag, str(port)]
        if log := self._own_log:
            log.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # Unity would overwrite the log that explains a crash.
                log.replace(log.with_stem(f"{log.stem}-prev"))
            command += ["-logFile", str(log)]
        return GameProcess(command + self._arguments, self._log, self._logs_to_console)


class GameProcess:
    def __init__(self, command: Sequence[str], log: Path | None, show_output: bool) -> None:
        self._log = log
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        output = None if show_output else self._output
        try:
            self._game = _start_apart(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=_environment()
            )
        except OSError as error:
            self._output.close()
            remedy = "Check that it was built for this system."
            if isinstance(error, PermissionError):
                remedy = "Make it executable, as with chmod +x."
            raise GameError(f"Cannot start {command[0]}: {error.strerror}. {remedy}") from error
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self._game.pid)]
        self._guard = _start_apart(guard, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def exit_code(self) -> int | None:
        return self._game.poll()

    def last_words(self) -> str:
        """The end of the game's log and of its console output, to be appended to a message."""
        tails = {"its output": _tail(self._output)}
        if self._log and self._log.is_file():
            with contextlib.suppress(OSError), self._log.open("rb") as log:
                tails[str(self._log)] = _tail(log)
        return "".join(f"\nThe end of {source}:\n{tail}" for source, tail in tails.items() if tail)

    def kill(self) -> None:
        """Ends the game, and on POSIX whatever it started, as a wrapper script does."""
        if self._output.closed:
            return
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._game.pid, signal.SIGKILL)
        for process in (self._game, self._guard):
            process.kill()
            process.communicate()
        self._output.close()


def describe_exit(code: int) -> str:
    if code < 0:
        return f"exit code {code} ({signal.strsignal(-code)})"
    return f"exit code {code}" if code < 256 else f"exit code {code:#x}"  # Windows' codes are known in hex.


def _start_apart(command: Sequence[str], **options: Any) -> subprocess.Popen:
    """Starts a process that Ctrl+C in the terminal does not reach."""
    if sys.platform == "win32":
        return subprocess.Popen(command, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **options)
    return subprocess.Popen(command, start_new_session=True, **options)


def _environment() -> dict[str, str]:
    """Ours, but so that the game reaches `localhost` without a proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    name = "NO_PROXY" if sys.platform == "win32" else "no_proxy"
    return {**os.environ, name: f"localhost,{exempt}" if exempt else "localhost"}


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    lines = [line for line in file.read(_TAIL_BYTES).decode(errors="replace").splitlines() if line.strip()]
    # Control characters in a game's log could steer the terminal.
    return "\n".join("    " + "".join(filter(str.isprintable, line)) for line in lines[-_TAIL_LINES:])
