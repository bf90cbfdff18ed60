"""Sandbox runs under mpiexec."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import yaml

from tf_trainers import sandbox
from tf_trainers.settings.layers import overlay

MPIEXEC = str(Path(sys.executable).with_name("mpiexec"))
ON_THIS_HOST = {"UCX_TLS": "self,sm"}


class Job:
    """A folder with a config and a game, and the run that was last started in it."""

    process: subprocess.Popen

    def __init__(self, folder: Path, config: str, changes: dict[str, Any], *game_options: object) -> None:
        self.folder = folder
        behaviors = yaml.safe_load(sandbox.config_path(config).read_bytes())["behaviors"]
        changed = {name: overlay(settings, changes) for name, settings in behaviors.items()}
        (folder / "config.yaml").write_text(yaml.safe_dump({"behaviors": changed}))
        game = config.partition("-")[0]
        sandbox.build(folder / "game", "--game", game, "--report", folder / "reports", *game_options)

    def learn(self, *flags: object) -> list[str]:
        """The command of one rank."""
        inputs = str(self.folder / "config.yaml"), "--env", str(self.folder / "game")
        return [sys.executable, "-m", "tf_trainers.cli.learn", *inputs, *map(str, flags)]

    def start(self, ranks: int, *flags: object) -> None:
        """0 ranks is a plain run, without MPI."""
        launcher = [MPIEXEC, "-iface", "lo", "-n", str(ranks)]
        self.launch([*launcher, *self.learn("--distributed", *flags)] if ranks else self.learn(*flags), ON_THIS_HOST)

    def launch(self, command: Sequence[str], variables: Mapping[str, str]) -> None:
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def finish(self) -> None:
        if self.process.wait():
            sys.exit(f"The run failed:\n{self.output()}")

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def rank(self, number: int) -> psutil.Process:
        ranks = (each for each in self.descendants() if "--distributed" in each.cmdline())
        return next(each for each in ranks if each.environ().get("PMI_RANK") == str(number))

    def accounts(self) -> list[dict[str, Any]]:
        """The games' own."""
        return [json.loads(path.read_bytes()) for path in self.folder.glob("reports/*.json")]

    def gauge(self, tag: str) -> dict[str, float]:
        """The last, lowest and highest of a tag's means by summary, for the first behavior."""
        gauges = json.loads((self.folder / "results/ppo/run_logs/timers.json").read_bytes())["gauges"]
        ending = f".{tag}.mean".replace("/", ".").replace(" ", "")
        return next((gauge for name, gauge in gauges.items() if name.endswith(ending)), {"max": 0, "value": 0})


@contextmanager
def sandbox_job(config: str, changes: dict[str, Any], *game_options: object) -> Iterator[Job]:
    with TemporaryDirectory(prefix="cluster-") as folder:
        job = Job(Path(folder), config, changes, *game_options)
        try:
            yield job
        finally:
            if hasattr(job, "process"):
                job.process.kill()
                job.process.wait()
