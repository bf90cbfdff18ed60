import json
import statistics
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tf_trainers import sandbox
from tf_trainers.settings.layers import overlay


@pytest.fixture(scope="session")
def corpus():
    """Real configs, demonstrations and runs from public projects. They are not ours to ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("the corpus is not beside this checkout")
    return folder


@dataclass
class Played:
    """A finished run, as the trainer and as the games saw it."""

    results: dict
    reports: list
    folder: Path

    def reward(self, behavior=None, after=0.85):
        """The games' own mean over the episodes in the last part of the run."""
        return statistics.mean(
            total
            for report in self.reports
            for name, episodes in report["episodes"].items()
            for step, total in episodes
            if step > after * report["steps"] and behavior in (None, name)
        )


@pytest.fixture
def play(tmp_path):
    """play("pick", "--ragged", changes={"max_steps": 100}, resume=True) trains on the sandbox over the real protocol.

    `config` is a sandbox config's name, by default the game's, or a whole config. `changes` go into each behavior.
    """
    from tf_trainers.run import train, unity_games

    numbers = count()

    def play(game, options="", *, config=None, changes=None, **flags):
        if not isinstance(config, dict):
            config = yaml.safe_load(sandbox.config_path(config or game).read_text())
        if changes:
            config = overlay(config, {"behaviors": dict.fromkeys(config["behaviors"], changes)})
        reports = tmp_path / f"reports-{next(numbers)}"
        protocol = [] if "--protocol" in options else ["--protocol", "1.5.0"]
        command = sandbox.command("--game", game, "--report", reports, *protocol, *options.split())
        flags = {"seed": 1, "run_id": "run", "results_dir": tmp_path / "results", "env_path": "sandbox"} | flags
        results = train(config, games=partial(unity_games, command=command), **flags)
        reports = [json.loads(file.read_text()) for file in reports.glob("*.json")]
        assert not any(report["breaches"] for report in reports)
        return Played(results, reports, Path(flags["results_dir"], flags["run_id"]))

    return play


@pytest.fixture
def uncompiled(monkeypatch):
    """Runs the same graphs without XLA, whose seconds of compiling a few gradient steps do not repay."""
    from tf_trainers.graph.function import Function

    monkeypatch.setattr(Function, "may_compile", False)


@pytest.fixture
def account(tmp_path):
    """Closes an environment, and gives the account that its game wrote to `tmp_path/reports`."""

    def account(env):
        env.close()
        (report,) = [json.loads(path.read_text()) for path in tmp_path.glob("reports/*.json")]
        assert report["breaches"] == {}
        return SimpleNamespace(**report)

    return account
