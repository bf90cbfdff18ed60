"""Trains the same workloads with several `mlagents-learn` commands, one after another, and prints JSON lines.

Speed and reward come from the game's own report. Ratios compare the first trainer with the best of the others.

    python -m benchmarks.race ours=mlagents-learn tf1=PEERS/tf1/bin/mlagents-learn \\
        torch=PEERS/torch/bin/mlagents-learn --only balance-ppo

Label the originals tf1, tf2 and torch, so that each gets a protocol that it speaks. The word `floor` in place of
LABEL=COMMAND enters a trainer that does nothing.
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.workloads import BY_PROTOCOL, WIDE, WORKLOADS, Workload
from tf_trainers.sandbox import build
from tf_trainers.sandbox.record import record

EVERY_WORKLOAD = WORKLOADS | WIDE | BY_PROTOCOL
TENSORFLOW_PEERS = {"tf1": "--protocol 1.0.0", "tf2": "--protocol 1.3.0"}
NEWEST_GAME = "--protocol 1.5.0 --package 3.0.0"
LATE = 0.85  # Reward is averaged over the episodes that end after this share of the run.
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Trainer:
    label: str
    command: list[str]


def trainer(entry: str) -> Trainer:
    if entry == "floor":
        return Trainer(entry, [sys.executable, str(Path(__file__).resolve().with_name("floor.py"))])
    label, _, name = entry.partition("=")
    if not (executable := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{entry} is not LABEL=COMMAND with a command that exists")
    return Trainer(label, [os.path.abspath(executable)])


def base_port() -> int:
    """Differs from run to run, and lies below the range from which the system numbers outgoing connections."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return 20000 + probe.getsockname()[1] % 10000


def photograph() -> Path:
    import matplotlib  # Only one workload needs it, for the portrait among its sample data.

    return Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")


def figures(reports: list[dict[str, Any]], started: float) -> dict[str, Any]:
    first = min(report["clock"][0][1] for report in reports)
    seconds = max(report["clock"][-1][1] for report in reports) - first
    steps = sum(report["clock"][-1][0] - report["clock"][0][0] for report in reports)
    late = [
        total
        for report in reports
        for episodes in report["episodes"].values()
        for step, total in episodes
        if step > LATE * report["steps"]
    ]
    top = max(late, default=0)
    return {
        "steps_per_s": round(steps / seconds),
        "first_step_s": round(first - started, 1),
        "game_share": round(sum(report["cpu_seconds"] for report in reports) / seconds, 2),
        "reward": round(statistics.mean(late), 3) if late else None,
        "late_episodes": len(late),  # An agent that fails less ends fewer, and then each failure weighs more.
        "late_below_top": sum(total < top for total in late),
        "breaches": sum(sum(report["breaches"].values()) for report in reports),
    }


def run(entrant: Trainer, workload: Workload, scale: float, seed: int) -> dict[str, Any]:
    era = f"--protocol {workload.protocol}" if workload.protocol else TENSORFLOW_PEERS.get(entrant.label, NEWEST_GAME)
    game = [str(photograph()) if word == "{photograph}" else word for word in f"{workload.game} {era}".split()]
    flags = f"--seed {seed} --base-port {base_port()} {workload.flags}".split()
    if entrant.label == "tf2":
        flags.append("--tensorflow")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "config.yaml").write_text(workload.config_text(scale))
        launcher = build(work / "game", *game, "--report", work / "report")
        if workload.demo:
            record(work / workload.demo, *game)
        started = time.time()
        with open(work / "log", "w") as log:
            arguments = [*entrant.command, "config.yaml", "--env", str(launcher), *flags]
            process = subprocess.Popen(arguments, cwd=work, stdout=log, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.time() - started
        reports = [json.loads(path.read_text()) for path in work.glob("report/*.json")]
        if process.returncode or not reports:
            sys.exit(f"{entrant.label} failed on {workload.configs}:\n{(work / 'log').read_text()[-2000:]}")
    if any(len(report["clock"]) < 2 for report in reports):
        sys.exit(f"{entrant.label} took too few steps on {workload.configs} to be timed; raise --scale.")
    return figures(reports, started) | {"wall_s": round(wall, 1), "peak_mb": usage.ru_maxrss // MAXRSS_PER_MB}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trainers", nargs="+", type=trainer, metavar="LABEL=COMMAND")
    parser.add_argument("--only", nargs="+", default=list(WORKLOADS), choices=EVERY_WORKLOAD)
    parser.add_argument("--wide", dest="only", action="store_const", const=list(WIDE), help="the short, varied runs")
    parser.add_argument("--scale", type=float, default=1, help="multiplies max_steps")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.only:
        workload, results = EVERY_WORKLOAD[name], []
        for entrant in options.trainers:
            if not (workload.modern_only and entrant.label in TENSORFLOW_PEERS):
                results.append(run(entrant, workload, options.scale, options.seed))
                print(json.dumps({"workload": name, "trainer": entrant.label, **results[-1]}), flush=True)
        if len(results) > 1:
            ours, *peers = results
            speed = ours["steps_per_s"] / max(peer["steps_per_s"] for peer in peers)
            wall = min(peer["wall_s"] for peer in peers) / ours["wall_s"]
            print(json.dumps({"workload": name, "speed_ratio": round(speed, 2), "wall_ratio": round(wall, 2)}))


if __name__ == "__main__":
    main()
