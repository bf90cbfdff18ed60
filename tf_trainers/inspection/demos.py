"""A .demo file, or a folder of them."""

from pathlib import Path

from tf_trainers.demos import read_demonstration
from tf_trainers.demos.fitting import find_demonstrations
from tf_trainers.errors import DemoError
from tf_trainers.inspection.facts import Facts, spec_facts


def describe_demos(path: Path) -> Facts:
    if not path.is_dir():
        return {"kind": "demonstration", **_describe(path)}
    found: Facts = {}
    for file in find_demonstrations(path):
        try:
            found[file.name] = _describe(file)
        except DemoError as error:
            found[file.name] = {"problem": str(error)}
    return {"kind": "folder of demonstrations", "demonstrations": found}


def _describe(path: Path) -> Facts:
    demonstration = read_demonstration(path)
    return {
        "era": "UnitySDK 0.6 to 0.11" if demonstration.is_early else "UnitySDK 0.12 or later, or a Unity package",
        "name": demonstration.name,
        **spec_facts(demonstration.spec),
        "steps": int(demonstration.steps.acted.sum()),
        "episodes": demonstration.episodes,
        "mean_reward": float(demonstration.mean_reward),
    }
