"""Gives a run input past each stated limit. It has to refuse by name, under a cap on its CPU time and memory."""

import argparse
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from faults.runs import Child, leave_uncompiled, require, train_in
from tf_trainers.demos import limits as demo_limits
from tf_trainers.run import train, unity_games
from tf_trainers.sandbox import wire
from tf_trainers.sandbox.record import BRAIN_OFFSET, record
from tf_trainers.unity import limits

_CPU_SECONDS = 15
_BYTES = 2 * 2**30  # On top of what the imports take.
_UNCAPPED = "sh", "-c", 'ulimit -d unlimited && exec "$@"', "sh"  # A game would inherit the cap.
_ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def game(place: Path, **options: int) -> None:
    command = [sys.executable, "-m", "faults.crowd", *(f"--{name}={value}" for name, value in options.items())]
    train(games=partial(unity_games, command=[*_UNCAPPED, *command]), results_dir=place, env_path="crowd")


def config(text: str, place: Path) -> None:
    (place / "config.yaml").write_text(text)
    train(place / "config.yaml", results_dir=place)


def settings(place: Path, setup: str = "ppo", **changes: Any) -> None:
    train_in(place, setup, changes=changes | {"max_steps": 10**13})


def demonstration(spoil: Callable[[Path], object], place: Path) -> None:
    spoil(path := record(place / "Bot.demo", "--game", "pick", steps=20))
    settings(place, behavioral_cloning={"demo_path": str(path)})


def fill_with_records(path: Path) -> None:
    """A recording that was never closed does not declare its length."""
    data = path.read_bytes()
    size, start = wire.read_varint(data, BRAIN_OFFSET)
    path.write_bytes(bytes(BRAIN_OFFSET) + data[BRAIN_OFFSET : start + size] + b"\1x" * (demo_limits.RECORDS + 1))


# What is done, and what the refusal has to say.
CASES: dict[str, tuple[Callable[[Path], None], str]] = {
    "message": (partial(game, flood=limits.MESSAGE_BYTES), "limit of 512 MiB"),
    "agents": (partial(game, agents=limits.AGENTS + 1), "limit of 1 to 100,000"),
    "flood-of-agents": (partial(game, flood=limits.MESSAGE_BYTES // 4), "limit of 1 to 100,000"),
    "behaviors": (partial(game, teams=limits.BEHAVIORS + 1), "more than 1000 behaviors"),
    "image": (partial(game, side=4097), "limit of 1 to 16,777,216 pixels"),
    "images": (partial(game, side=4096, agents=50), "limit of 2,147,483,648 bytes"),
    "config-size": (partial(config, "#" * 1_000_001), "limit of 1,000,000 bytes"),
    "config-nesting": (partial(config, "a: " + "[" * 500_000), "limit of 30 levels"),
    "config-aliases": (partial(config, _ALIASES), "100,000 values"),
    "demo-size": (partial(demonstration, lambda path: os.truncate(path, 2**32 + 1)), "limit of 4,294,967,296 bytes"),
    "demo-records": (partial(demonstration, fill_with_records), "limit of 10,000,000"),
    "network": (partial(settings, network_settings={"hidden_units": 10**7, "num_layers": 2}), "Lower hidden_units"),
    "ppo-buffer": (partial(settings, hyperparameters={"buffer_size": 10**12}), "Lower buffer_size"),
    "sac-buffer": (partial(settings, setup="sac", hyperparameters={"buffer_size": 10**12}), "Lower buffer_size"),
    "poca-buffer": (partial(settings, setup="poca", hyperparameters={"buffer_size": 10**12}), "Lower buffer_size"),
}


def under_caps(work: Callable[[], None]) -> None:
    most = psutil.Process().memory_info().data + _BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (most, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    try:
        work()
    finally:
        print(f"Used {time.process_time():.1f} s and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    leave_uncompiled()
    failures = []
    for name in parser.parse_args().only:
        work, says = CASES[name]
        with tempfile.TemporaryDirectory() as place:
            with Child(partial(under_caps, partial(work, Path(place))), Path(place, "output.txt")) as child:
                code, output = child.exit_code(), child.output()
            if code == 1 and says in output and "Traceback" not in output:
                print(f"{name}: refused.", *(line for line in output.splitlines() if line.startswith("Used")))
            else:
                failures.append(name)
                print(f"{name}: FAILED with exit code {code}.\n{output}")
    require(not failures, f"Not refused as they should be: {', '.join(failures)}.")


if __name__ == "__main__":
    main()
