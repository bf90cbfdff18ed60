"""Finds the behaviors, models and history of a saved run of any era, by the names of its files alone."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tf_trainers.errors import CheckpointError
from tf_trainers.file_names import (
    AUTOSAVE,
    BEST,
    DAMAGED,
    FROZEN,
    INDEX,
    LOGS,
    MANIFEST,
    MODELS,
    ORIGINALS,
    SHARP_GRAPH,
    TORCH,
)

ORIGIN = Path(LOGS, "origin.json")  # In a run that mlagents-migrate has moved.

_CHECKPOINT_ENDINGS = (INDEX, MANIFEST, TORCH, FROZEN, SHARP_GRAPH)
_SHELVES = (AUTOSAVE, BEST, DAMAGED, ORIGINALS)  # Folders of checkpoints inside a behavior's own.


class SavedBehavior(NamedTuple):
    name: str  # As far as the path tells. The brains of 0.4 and 0.5 share the run's folder, and get its name.
    source: Path  # A folder of checkpoints, one checkpoint, a frozen graph or a model.
    folder: Path  # The behavior's, which need not exist.

    @property
    def models(self) -> list[Path]:
        """The final models, which lie beside the behavior's folder."""
        paths = (self.folder.with_name(self.folder.name + suffix) for suffix in MODELS)
        return [path for path in paths if path.is_file()]


def find_behaviors(path: Path) -> list[SavedBehavior]:
    """What a run's folder, a behavior's folder or one file holds. Raises if that is nothing."""
    path = path.expanduser()
    if path.is_dir():
        if found := _behaviors_in(path.resolve() if path.name in ("", "..") else path):
            return found
        raise CheckpointError(
            f"{path} holds no checkpoint and no model. Name one run's folder, such as results/ppo or models/ppo-0."
        )
    # A checkpoint may be named by the prefix that its files share.
    if not path.exists() and not any(file.name.startswith(f"{path.name}.") for file in path.parent.glob("*")):
        raise CheckpointError(f"There is no file or folder {path}.")
    folder = _own_folder(path.absolute().parent)
    is_beside_folder = path.suffix.lower() in MODELS or path.with_suffix("").is_dir()
    if is_beside_folder and not path.stem.startswith(f"{folder.name}-"):
        folder = path.absolute().with_suffix("")
    return [SavedBehavior(folder.name, path, folder)]


def choose_behavior(behaviors: list[SavedBehavior], name: str | None) -> list[SavedBehavior]:
    """All of them if no name is given. A lone one takes the name, since its path may not tell."""
    if name is None:
        return behaviors
    if len(behaviors) == 1 and not behaviors[0].models:
        return [behaviors[0]._replace(name=name)]
    if chosen := [behavior for behavior in behaviors if behavior.name == name]:
        return chosen
    names = ", ".join(behavior.name for behavior in behaviors)
    raise CheckpointError(f"{behaviors[0].folder.parent} has no behavior {name!r}. It has: {names}.")


def old_summaries(run: Path, ending: str) -> list[Path]:
    """What `summaries/` holds under a run's id plus `ending`, for a run in `models/`.

    Most releases added the index of --num-runs to the id, but not all to both folders.
    """
    run = run.absolute()
    twin = run.name.removesuffix("-0") if run.name.endswith("-0") else f"{run.name}-0"
    ids = [run.name] if (run.parent / twin).exists() else [run.name, twin]
    places = (run.parent.parent / "summaries" / f"{run_id}{ending}" for run_id in ids)
    return [place for place in places if run.parent.name == "models" and place.exists()]


def first_name(run: Path) -> str:
    """What the trainer that made this run called its folder, which tells whether it counted ticks."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((run / ORIGIN).read_bytes())["folder"])
    return run.name


def _behaviors_in(path: Path) -> list[SavedBehavior]:
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    is_run = (path / LOGS).is_dir()
    folders = [child for child in children if _holds_checkpoints(child) and (is_run or child.name not in _SHELVES)]
    if not folders and _holds_checkpoints(path):
        folder = _own_folder(path.absolute())
        return [SavedBehavior(folder.name, path, folder)]
    models = [child for child in children if child.suffix in MODELS and child.is_file()]
    # Later entries win: checkpoints over ONNX, and that over .nn.
    sources = {model.stem: model for model in models} | {folder.name: folder for folder in folders}
    return [SavedBehavior(name, sources[name], path.absolute() / name) for name in sorted(sources)]


def _own_folder(folder: Path) -> Path:
    return folder.parent if folder.name in _SHELVES and not (folder.parent / LOGS).is_dir() else folder


def _holds_checkpoints(folder: Path) -> bool:
    files = (file for place in (folder, folder / AUTOSAVE) if place.is_dir() for file in place.iterdir())
    return any(file.name.endswith(_CHECKPOINT_ENDINGS) for file in files)
