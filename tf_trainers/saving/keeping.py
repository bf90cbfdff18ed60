"""Which checkpoints a behavior's folder keeps: the newest few, the best, and the last timed save."""

import json
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from tf_trainers.errors import CheckpointError, DamageError
from tf_trainers.file_names import AUTOSAVE, BEST, CKPT, DAMAGED, MODELS, ONNX, POINTER
from tf_trainers.files import write_file
from tf_trainers.saving.stems import Stem, stems_in

TRAINER = "trainer"  # The owner of the state that holds a checkpoint's reward.
_NO_MERIT = (-np.inf, -np.inf)


def own_stems(folder: Path) -> list[Stem]:
    """All that tf-trainers has saved for a behavior, oldest first."""
    stems = [*stems_in(folder / BEST), *stems_in(folder / AUTOSAVE), *stems_in(folder)]
    return sorted(stems, key=lambda stem: stem.step)


def set_aside_damaged(folder: Path, resumed_from: Path) -> None:
    """A resume takes the newest that it can read. Those that it passed over must not take a sound one's place."""
    for stem in takewhile(lambda stem: stem.path != resumed_from, reversed(own_stems(folder))):
        stem.move_to(folder / DAMAGED / stem.path.parent.relative_to(folder))


def lacking_models(folder: Path, suffixes: set[str]) -> list[Stem]:
    return [stem for stem in (*stems_in(folder), *stems_in(folder / BEST)) if suffixes - _models(stem)]


def rotate(newest: Stem, keep: int) -> None:
    """Deletes all but the last `keep` and the timed saves, and lists the rest in TensorFlow's `checkpoint` file."""
    folder = newest.path.parent
    stems = _stems_up_to(folder, newest.step)
    kept = stems[-keep:] if keep > 0 else stems
    names = [json.dumps(stem.file(CKPT).name, ensure_ascii=False) for stem in kept]
    lines = [f"model_checkpoint_path: {names[-1]}", *(f"all_model_checkpoint_paths: {name}" for name in names)]
    try:
        write_file(folder / POINTER, "\n".join(lines) + "\n")
    finally:
        for stem in (*stems[: -len(kept)], *stems_in(folder / AUTOSAVE)):
            stem.delete()


def keep_if_best(stem: Stem) -> None:
    """A checkpoint whose export failed does not replace a best one that has a model."""
    folder = stem.path.parent / BEST
    kept, copy = stems_in(folder), Stem(folder / stem.path.name)
    is_better = _merit(stem) > max(map(_merit, kept), default=_NO_MERIT)
    loses_model = any(map(_models, kept)) and not _models(stem)
    if (is_better and not loses_model) or (copy in kept and _models(stem) - _models(copy)):
        stem.copy_to(folder)
    if candidates := stems_in(folder):
        delete_others(max(candidates, key=_merit))


def delete_others(kept: Stem) -> None:
    for stem in stems_in(kept.path.parent):
        if stem != kept:
            stem.delete()


def status_of(folder: Path, step: float) -> dict[str, Any]:
    """What is kept of a run that has been saved at `step`, as training_status.json lists it."""
    checkpoints = [record for stem in _stems_up_to(folder, step) if (record := _status_record(stem))]
    best = [record for stem in stems_in(folder / BEST) if (record := _status_record(stem))]
    status: dict[str, Any] = {"checkpoints": checkpoints}
    if checkpoints:
        status["final_checkpoint"] = checkpoints[-1] | {"file_path": str(Stem(folder).file(ONNX))}
    return status | ({"best_checkpoint": best[-1]} if best else {})


def _stems_up_to(folder: Path, step: float) -> list[Stem]:
    """Checkpoints past the newest save do not count: they are damaged, or a script has stepped back from them."""
    return [stem for stem in stems_in(folder) if stem.step <= step]


def _models(stem: Stem) -> set[str]:
    return {suffix for suffix in MODELS if stem.file(suffix).exists()}


def _status_record(stem: Stem) -> dict[str, Any] | None:
    with suppress(CheckpointError, LookupError, TypeError):
        manifest = stem.manifest()
        return {
            "steps": stem.step,
            "file_path": str(stem.file(ONNX)),
            "reward": manifest["states"].get(TRAINER, {}).get("reward"),
            "creation_time": manifest["creation_time"],
            "auxillary_file_paths": [str(stem.file(CKPT))],  # The original's spelling.
        }
    return None


def _merit(stem: Stem) -> tuple[float, float]:
    """Reward alone would favour the easiest lesson, and under self-play says nothing."""
    try:
        states = stem.manifest()["states"]
        lessons = sum(course["lesson_num"] for course in states.get("curriculum", {}).values())
        return lessons, float(states.get("self_play", {}).get("elo", states[TRAINER]["reward"]))
    except DamageError, LookupError, TypeError, AttributeError:  # One that merely cannot be read may be the best.
        return _NO_MERIT
