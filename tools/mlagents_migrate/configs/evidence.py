"""What the rest of a project says about a flat config: its version, and the files that were used with it."""

import re
from pathlib import Path

from mlagents_migrate.commands import Command
from mlagents_migrate.configs.nesting import ANY_MINOR, Minors, minors_of, narrowed
from mlagents_migrate.csharp.scenes import CONTINUOUS, Scenes
from mlagents_migrate.project import Project
from tf_trainers.settings.plain import Data

_MINORS_OF_FLAG = {"--worker-id": range(4, 8), "--slow": range(4, 13), "--num-runs": range(4, 14)}


def find_minors(project: Project, sections: Data, commands: list[Command], curriculum: Path | None) -> Minors:
    if source := project.options.source:
        minor = ANY_MINOR[-1] if source >= (1, 0) else source[1]
        return range(minor, minor + 1)
    evidence = [minors for command in commands for flag, minors in _MINORS_OF_FLAG.items() if flag in command.flags]
    if curriculum:
        evidence.append(range(4, 14) if curriculum.is_dir() or curriculum.suffix == ".json" else range(14, 17))
    if len(toolkits := _toolkit_minors(project)) == 1:
        evidence.append(range(min(toolkits), min(toolkits) + 1))
    minors = minors_of(sections)
    for each in evidence:
        minors = narrowed(minors, each)
    return minors


def _toolkit_minors(project: Project) -> set[int]:
    """From copies of the toolkit. A package of 1.0 or later proves nothing: it may be the one being moved to."""
    academies = (path for toolkit in project.toolkits for path in toolkit.rglob("Academy.cs"))
    found = (re.search(rb'ApiVersion = "(?:API-|0\.)(\d+)', path.read_bytes()) for path in academies)
    packages = {minor for major, minor in project.installed_packages() if major == 0}
    return {int(match[1]) for match in found if match} | packages


def is_continuous(project: Project, scenes: Scenes, behavior: str) -> bool | None:
    said = project.options.actions
    kinds = {said[behavior]} if behavior in said else scenes.behavior_kinds(behavior) or {said.get("", "")} - {""}
    return CONTINUOUS in kinds if len(kinds) == 1 else None


def count_games(commands: list[Command]) -> int | None:
    """None if the commands disagree, or give no plain number."""
    games = agreed_value(commands, "--num-envs", default="1") if commands else "1"
    return int(games) if games and games.isdecimal() else None


def agreed_value(commands: list[Command], flag: str, default: str | None = None) -> str | None:
    """The value that every command gives the flag."""
    values = {command.flags[flag].value if flag in command.flags else default for command in commands}
    return values.pop() if len(values) == 1 else None
