"""Copies of a flat config's results in models/ and summaries/, where the pipelines of its era look."""

import json
import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from tf_trainers.file_names import FROZEN, NN, ONNX, TIMERS, file_name
from tf_trainers.files import move_aside, write_file, written_aside
from tf_trainers.results.run_folder import RunFolder
from tf_trainers.specs import GameInfo
from tf_trainers.stats.events import EVENT_FILES

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1


def publish(
    run_folder: RunFolder, run_id: str, info: GameInfo, behavior_names: Iterable[str], root: Path, indexed: bool = False
) -> None:
    """Brings the copies under `root` up to date. They are only copies, so a failure warns and training goes on.

    indexed: the run id already ends in its number among --num-runs.
    """
    if run_folder.inference:
        return
    # SDK 0.5 to 0.13 added the index of --num-runs to the run id, except to the models of 0.7.
    indexed_id = f"{run_id}-0" if (0, 5, 0) <= info.package < (0, 14, 0) and not indexed else run_id
    models = Path(root, "models", run_id if info.package[:2] == (0, 7) else indexed_id)
    summaries = Path(root, "summaries")
    stems = [file_name(name) for name in behavior_names]
    is_one_graph = info.package < (0, 6, 0) and len(stems) == 1
    event_folders = {stem: summaries / (indexed_id if is_one_graph else f"{indexed_id}_{stem}") for stem in stems}
    tables = {stem: summaries / f"{indexed_id}_{stem}.csv" for stem in stems}
    timers = summaries / f"{indexed_id}_timers.json"
    copies = [name for stem in stems for name in (stem + ONNX, stem + NN, f"{stem}/{FROZEN}")]
    copies = [name for name in copies if (run_folder.path / name).exists()]
    # A run that carries on from the original's leaves its checkpoints where they are.
    replaced = [models / name for name in copies] if run_folder.resuming else [models]
    try:
        _claim([*replaced, timers, *event_folders.values(), *tables.values()], run_folder.logs / "published.json")
        for name in copies:
            _copy(run_folder.path / name, models / name)
        for stem in stems:
            for events in (run_folder.path / stem).glob(EVENT_FILES):
                _extend(events, event_folders[stem] / events.name)
            _copy(run_folder.path / f"{stem}.csv", tables[stem])
        _copy(run_folder.logs / TIMERS, timers)
    except OSError as error:
        logger.warning(
            "Could not update %s and %s: %s. The results are in %s.", models, summaries, error, run_folder.path
        )


def _claim(places: list[Path], record: Path) -> None:
    """Moves aside what other runs left in `places`. The record lets a resumed run know its own."""
    try:
        claimed = set(json.loads(record.read_bytes())["places"])
    except FileNotFoundError, ValueError, LookupError, TypeError:
        claimed = set()
    for place in places:
        if not any(Path(os.path.abspath(place)).is_relative_to(own) for own in claimed):
            if os.path.lexists(place):
                move_aside(place)
            claimed.add(os.path.abspath(place))
            write_file(record, json.dumps({"format_version": _FORMAT_VERSION, "places": sorted(claimed)}, indent=4))


def _copy(source: Path, target: Path) -> None:
    if source.exists() and not (target.exists() and _signature(source) == _signature(target)):
        with written_aside(target) as draft:
            shutil.copy2(source, draft)


def _signature(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def _extend(source: Path, target: Path) -> None:
    """An event file only grows. A running TensorBoard holds the copy open, and would miss a replacement."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(source, "rb") as original, open(target, "ab") as copy:
        original.seek(copy.tell())
        shutil.copyfileobj(original, copy)
