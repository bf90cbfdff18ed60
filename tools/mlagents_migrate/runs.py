"""Moves the runs of 0.16 and before from models/ and summaries/ into results/, and exports their models."""

import glob
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlagents_migrate.plan import Plan
from mlagents_migrate.project import Project
from mlagents_migrate.source import CannotMigrateError, encode
from mlagents_migrate.versions import MinorVersion
from tf_trainers.errors import UserError
from tf_trainers.exporting import export_behavior
from tf_trainers.file_names import CKPT, GRAPHS, INDEX, LOGS, TIMERS
from tf_trainers.files import move_aside, write_file
from tf_trainers.results.layout import ORIGIN, SavedBehavior, find_behaviors, old_summaries

_FORMAT_VERSION = 1
_WEIGHTS = re.compile(r"model-\d+\.(cptk|ckpt)\.index|frozen_graph_def\.pb|.*\.bytes")
_MARKS = (b"is_continuous_control", b"main_graph_0")  # Of ML-Agents, as other programs have a models/ too.


@dataclass(frozen=True)
class MoveRun:
    """The run's folder is completed where it lies, and renamed last. Until then, a second try finds it again."""

    path: Path
    target: Path
    history: dict[Path, Path]  # Files in summaries/, and their places within the run's folder.
    behaviors: list[SavedBehavior]
    package: MinorVersion | None
    plan: Plan

    def diff(self, name: str) -> str:
        root = self.path.parent.parent
        prefix = name.removesuffix(self.path.relative_to(root).as_posix())
        moves = {self.path: self.target} | {file: self.target / place for file, place in self.history.items()}
        old_and_new = ((f"{prefix}{path.relative_to(root).as_posix()}" for path in pair) for pair in moves.items())
        lines = [f"Move {old} to {new}\n" for old, new in old_and_new]
        if self.package:
            lines += ["Export {} for package {}.{}\n".format(each.name, *self.package) for each in self.behaviors]
        return "".join(lines)

    def apply(self, backup: Path) -> None:
        if os.path.lexists(self.target):
            raise CannotMigrateError(f"{self.target} appeared during the migration; run the command again")
        write_file(backup / "moves.txt", encode(self.diff(f"models/{self.path.name}")))
        for behavior in self.behaviors:
            self._export(behavior)
        for file, place in self.history.items():
            _move(file, self.path / place)
        write_file(self.path / ORIGIN, json.dumps({"format_version": _FORMAT_VERSION, "folder": self.path.name}))
        _move(self.path, self.target)
        left = {self.path.parent, *(folder for file in self.history for folder in _summary_folders(file))}
        for emptied in sorted(left, reverse=True):
            with suppress(OSError):  # It holds something else.
                emptied.rmdir()

    def line_after(self, line: int) -> int:
        return line

    def _export(self, behavior: SavedBehavior) -> None:
        if not self.package:
            return
        try:
            export_behavior(behavior, (*self.package, 0), self.path)
        except UserError as error:
            reason = f"No model of {behavior.name} was exported: {error}".replace(str(self.path), str(self.target))
            self.plan.note(self.target, 0, reason, _export_remedy(self.package))


def migrate_runs(project: Project) -> None:
    package = _target_package(project)
    for run, weights in _find_runs(project).items():
        with project.plan.skipping_on_failure(run):
            _plan_move(project, run, weights, package)


def _find_runs(project: Project) -> dict[Path, list[Path]]:
    """Each folder in a models/ that holds weights, with those files."""
    runs: dict[Path, list[Path]] = {}
    for file in project.own_files(INDEX, *GRAPHS):
        run = next((folder for folder in file.parents[:2] if folder.parent.name == "models"), None)
        if run and _WEIGHTS.fullmatch(file.name) and "Assets" not in file.relative_to(project.root).parts:
            runs.setdefault(run, []).append(file)
    return runs


def _plan_move(project: Project, run: Path, weights: list[Path], package: MinorVersion | None) -> None:
    if not any(".cptk" in file.name or any(mark in file.read_bytes() for mark in _MARKS) for file in weights):
        return
    root, note = run.parent.parent, project.plan.note
    target = root / "results" / _run_id(run, weights)
    if not project.owns(root):
        note(run, 0, "This run belongs in results/, which lies outside the given path.", f"Migrate {root}.")
    elif os.path.lexists(target):
        # With no checkpoint, these are the copies that training publishes for old pipelines.
        if any(file.suffix == INDEX for file in weights):
            reason = f"This run stays, because results/{target.name} exists."
            note(run, 0, reason, "If that is another run, rename either folder and migrate again.")
    else:
        history, behaviors = _contents(run, target.name, weights)
        project.plan.changes.append(MoveRun(run, target, history, behaviors, package, project.plan))
        if not package:
            note(target, 0, "No Unity package is known, so no model is exported.", _export_remedy(None))


def _run_id(run: Path, weights: list[Path]) -> str:
    """Up to 0.13 the folder's name ended in the run's index. It stays where --num-runs made several."""
    run_id = run.name.removesuffix("-0")
    is_recent = any(CKPT in file.name for file in weights)
    places = (run.parent / run_id, run.parent / f"{run_id}-1", run.parent.parent / "results" / f"{run_id}-1")
    return run.name if is_recent or not run_id or any(place.exists() for place in places) else run_id


def _contents(run: Path, run_id: str, weights: list[Path]) -> tuple[dict[Path, Path], list[SavedBehavior]]:
    behaviors = [each for each in find_behaviors(run) if each.source.is_dir()]
    places = {"_timers.json": Path(LOGS, TIMERS)}
    if [each.source for each in behaviors] == [run]:  # One graph for all brains, as in 0.4 and 0.5.
        places[""] = Path()
        behaviors = [behaviors[0]._replace(name=name) for name in _brains(run, weights) or [run_id]]
    for each in behaviors:
        places |= {f"_{each.name}": Path(each.name), f"_{each.name}.csv": Path(f"{each.name}.csv")}
    history: dict[Path, Path] = {}
    for ending, place in places.items():
        for found in old_summaries(run, ending):
            files = sorted(file for file in found.rglob("*") if file.is_file()) if found.is_dir() else [found]
            history |= {file: place / file.relative_to(found) for file in files}
    return history, behaviors


def _brains(run: Path, weights: list[Path]) -> list[str]:
    """Each brain of a shared graph has a folder of summaries, and a scope among the weights."""
    folders = (run.parent.parent / "summaries").glob(f"{glob.escape(run.name.removesuffix('-0'))}*_*")
    names = {folder.name.rpartition("_")[2] for folder in folders}
    names = {name for name in names if old_summaries(run, f"_{name}")}
    names |= {each.name for each in run.iterdir() if each.is_dir()}  # Moved in before an interruption.
    stored = b"".join(file.read_bytes() for file in weights)
    return sorted(name for name in names if encode(f"{name}/") in stored)


def _target_package(project: Project) -> MinorVersion | None:
    if project.options.target:
        return project.options.target
    packages = project.installed_packages()
    return packages.pop() if len(packages) == 1 else None


def _export_remedy(package: MinorVersion | None) -> str:
    version = "{}.{}".format(*package) if package else "V"
    return (
        f"Once the run is in results/, give its folder to: tf-trainers export PATH --unity-package {version} --out FILE"
    )


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target):
        move_aside(target)
    source.rename(target)


def _summary_folders(file: Path) -> list[Path]:
    """From the file's own folder up to summaries/."""
    depth = [folder.name for folder in file.parents].index("summaries")
    return list(file.parents[: depth + 1])
