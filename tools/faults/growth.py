"""How a run's memory and time grow: over a long soak, and with ten times the agents, games and pixels."""

import argparse
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from faults.runs import BEHAVIOR, Child, require
from tf_trainers.run import train, unity_games
from tf_trainers.stats import StatsSummary, StatsWriter

_SUMMARIES = 40
_WARM_UP = _SUMMARIES // 4
_MOST_DRIFT = 0.05
_MOST_GROWTH = 12  # At ten times the size. The margin is for noise.


class Load(NamedTuple):
    steps: int
    agents: int = 12
    games: int = 1
    side: int = 0
    protocol: str = "1.5.0"
    trainer: str = "ppo"
    batch_size: int = 128


# Each pair takes the same number of ticks of each game.
_TENFOLD = {
    "agents": (Load(100_000, agents=100), Load(1_000_000, agents=1000)),
    "games": (Load(24_000, games=2), Load(240_000, games=20)),
    "pixels": (Load(1600, side=84, batch_size=32), Load(1600, side=266, batch_size=32)),
}


class Meter(StatsWriter):
    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        _print_use()


def _print_use() -> None:
    """This process's CPU seconds and megabytes, for `measure` to read."""
    print("meter", time.process_time(), psutil.Process().memory_info().rss / 1e6)


def _train(load: Load, place: Path) -> None:
    hyperparameters: dict[str, Any] = {"batch_size": load.batch_size, "buffer_size": 8 * load.batch_size}
    hyperparameters |= {"num_epoch": 1} if load.trainer == "ppo" else {"steps_per_update": load.batch_size}
    settings = {
        "trainer_type": load.trainer,
        "hyperparameters": hyperparameters,
        "network_settings": {"hidden_units": 8, "num_layers": 1, "normalize": True},
        "max_steps": load.steps,
        "summary_freq": load.steps // _SUMMARIES,
        "time_horizon": 16,
    }
    game = [sys.executable, "-m", "faults.crowd", "--protocol", load.protocol]
    game += ["--agents", str(load.agents), "--side", str(load.side)]
    flags: dict[str, Any] = {"results_dir": place, "env_path": "crowd", "num_envs": load.games, "timeout_wait": 600}
    _print_use()
    train(
        {"behaviors": {BEHAVIOR: settings}}, games=partial(unity_games, command=game), stats_writers=[Meter()], **flags
    )


def measure(load: Load) -> dict[str, float]:
    """The trainer's own use after the first quarter of the run, in a process of its own."""
    with tempfile.TemporaryDirectory() as place, Child(partial(_train, load, Path(place)), Path(place, "out")) as child:
        child.process.join()
        require(child.exit_code() == 0, child.output())
        lines = [line.split() for line in child.output().splitlines() if line.startswith("meter")]
    seconds, megabytes = ([float(line[column]) for line in lines] for column in (1, 2))
    warm = megabytes[_WARM_UP : _SUMMARIES + 1]
    figures = {
        "cpu_s": seconds[_SUMMARIES] - seconds[_WARM_UP],
        "imported_mb": megabytes[0],
        "first_mb": warm[0],
        "last_mb": warm[-1],
        "least_mb": min(warm),
        "most_mb": max(warm),
    }
    print(json.dumps(load._asdict() | {name: round(value, 2) for name, value in figures.items()}), flush=True)
    return figures


def soak(arguments: argparse.Namespace) -> None:
    load = Load(arguments.steps, arguments.agents, 1, 0, arguments.protocol, arguments.trainer, batch_size=4096)
    figures = measure(load)
    drift = figures["most_mb"] / figures["least_mb"] - 1
    require(drift <= _MOST_DRIFT, f"Memory moved by {drift:.1%} after the warm-up.")


def tenfold(arguments: argparse.Namespace) -> None:
    for name in arguments.only:
        usual, large = map(measure, _TENFOLD[name])
        time_ratio = large["cpu_s"] / usual["cpu_s"]
        memory_ratio = (large["most_mb"] - large["imported_mb"]) / (usual["most_mb"] - usual["imported_mb"])
        print(f"Ten times the {name}: {time_ratio:.1f} times the CPU time, {memory_ratio:.1f} times the memory.")
        require(max(time_ratio, memory_ratio) <= _MOST_GROWTH, "That is worse than linear.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("soak")
    command.add_argument("--steps", type=int, default=20_000_000)
    command.add_argument("--agents", type=int, default=1000)
    command.add_argument("--protocol", choices=("1.5.0", "API-13"), default="1.5.0")
    command.add_argument("--trainer", choices=("ppo", "sac"), default="ppo")
    command.set_defaults(run=soak)
    command = commands.add_parser("tenfold")
    command.add_argument("--only", nargs="+", choices=_TENFOLD, default=list(_TENFOLD))
    command.set_defaults(run=tenfold)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
