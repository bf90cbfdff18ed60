"""Times saving, resuming, loading demonstrations, the commands and `step()`, and prints Markdown tables.

    python -m benchmarks.pauses --peers PEERS

PEERS holds tf2 and torch from `benchmarks.install_peers`. Without it, only this trainer is timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.demo_loading import lengthen
from benchmarks.install_peers import listen_on_loopback
from benchmarks.pauses.cases import DEMOS, INTERFACES, NETWORKS, REPLAYS
from benchmarks.race import base_port
from tf_trainers import sandbox
from tf_trainers.sandbox.record import record

TOOLS = Path(__file__).resolve().parents[2]
Timings = dict[str, list[float]]  # By case, the seconds of each of a job's parts.


@dataclass
class Bench:
    peers: Path | None
    work: Path
    only: Sequence[str]  # Parts of the cases' names.
    cpu_time: bool

    def run(self, module: str, job: str, cases: dict[str, Any], peer: str = "", requirements: str = "") -> Timings:
        """In one new process: the peer's, with `requirements` before its packages, or else this trainer's."""
        cases = {name: case for name, case in cases.items() if any(part in name for part in self.only)}
        if not cases or (peer and not self.peers):
            return {}
        python, paths = sys.executable, [TOOLS]
        if peer and self.peers:
            python = str(self.peers / peer / "bin" / "python")
            paths = [self._install(python, requirements), TOOLS] if requirements else paths
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        command = [python, "-m", f"benchmarks.pauses.{module}", job, json.dumps(cases)]
        done = subprocess.run(command, env=environment, cwd=self.work, capture_output=True, text=True, timeout=600)
        if done.returncode:
            sys.exit(f"{job} failed in {python}:\n{done.stderr[-2000:]}")
        timings = json.loads(done.stdout.splitlines()[-1])
        return {name: [part[self.cpu_time] for part in parts] for name, parts in timings.items()}

    def _install(self, python: str, requirements: str) -> Path:
        """More of Unity's releases, or their libraries, for a peer's Python. They listen on loopback only."""
        folder = self.work / requirements
        if not folder.exists():
            pip = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(folder)]
            subprocess.run([*pip, *requirements.split()], check=True, capture_output=True)
            for communicator in folder.rglob("rpc_communicator.py"):
                listen_on_loopback(communicator)
            if (namespace := folder / "mlagents").exists():  # Or the peer's own package would hide it.
                (namespace / "__init__.py").touch()
        return folder


def show(title: str, columns: dict[str, Timings], scale: float = 1) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name in dict.fromkeys(name for timings in columns.values() for name in timings):
        cells = (", ".join(f"{scale * part:.3f}" for part in timings.get(name, ())) for timings in columns.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def saves(bench: Bench) -> None:
    plain = {name: case for name, case in NETWORKS.items() if name != "attention"}  # TensorFlow's had none.
    exported = {"package": "3.0", "whole": True}
    columns = {
        "Package 3.0": bench.run("ours", "saves", {n: case | {"package": "3.0"} for n, case in NETWORKS.items()}),
        "Until exported": bench.run("ours", "saves", {n: case | exported for n, case in NETWORKS.items()}),
        "1.1.0": bench.run("original", "saves", NETWORKS, "torch"),
        "Package 1.7": bench.run("ours", "saves", {n: case | {"package": "1.7"} for n, case in plain.items()}),
        "0.23": bench.run("original", "saves", plain, "tf2"),
    }
    show("Seconds for the first save, a later one", columns)


def replay(bench: Bench) -> None:
    columns = {"Here": bench.run("ours", "replay", REPLAYS), "0.23": bench.run("original", "replay", REPLAYS, "tf2")}
    show("Seconds to save, to load", columns)


def demos(bench: Bench) -> None:
    cases = {}
    for game, megabytes in DEMOS:
        path = bench.work / f"{game}-{megabytes}.demo"
        lengthen(record(bench.work / "short.demo", "--game", game, "--protocol", "1.3.0", steps=200), path, megabytes)
        cases[f"{game}, {megabytes} MB"] = {"path": str(path)}
    columns = {"Here": bench.run("ours", "demos", cases), "0.23": bench.run("original", "demos", cases, "tf2")}
    show("Seconds to load", columns)


def commands(bench: Bench) -> None:
    timings = bench.run("ours", "script", {"import TensorFlow": {"code": "import tf_trainers.graph.tensorflow"}})
    timings |= bench.run("ours", "export", {f"export {name}": NETWORKS[name] for name in ("2x128", "resnet")})
    timings |= bench.run("ours", "migrate", {f"migrate, agents: {count}": {"agents": count} for count in (1, 50)})
    show("Seconds for the whole command", {"Here": timings})


def stepping(bench: Bench) -> None:
    columns: dict[str, Timings] = {"Here": {}, "Original": {}}
    for name, interface in INTERFACES.items():
        for agents, count in interface.sizes:
            game = "--protocol", interface.protocol, "--agents", agents
            build = sandbox.build(bench.work / f"{interface.protocol}-{agents}", *game)
            case = {"module": interface.module, "interface": interface.loop, "build": str(build), "count": count}
            # A process for each, because unityagents can open only one game in its life.
            for column, peer, requirements in ("Here", "", ""), ("Original", interface.peer, interface.requirements):
                cases = {f"{name}, agents: {agents}": case | {"port": base_port()}}
                columns[column] |= bench.run("stepping", "stepping", cases, peer, requirements)
    show("Milliseconds a step", columns, scale=1000)


def main() -> None:
    tables = {table.__name__: table for table in (saves, replay, demos, commands, stepping)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=lambda text: Path(text).resolve())
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names hold one of these")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the clock's, for a busy machine")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name in options.tables:
            tables[name](Bench(options.peers, Path(work), options.only, options.cpu_time))


if __name__ == "__main__":
    main()
