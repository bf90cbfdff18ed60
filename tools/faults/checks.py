"""What must hold of a run's folder, whatever was done to the run."""

import json
from collections.abc import Collection
from pathlib import Path

import numpy as np

from faults.runs import BEHAVIOR, require, run_folder
from tf_trainers.saving.checkpoint import read_checkpoint
from tf_trainers.saving.keeping import own_stems
from tf_trainers.saving.stems import stems_in


def newest_step(place: Path) -> int:
    """Goes by the manifests' names alone."""
    return max((stem.step for stem in own_stems(run_folder(place) / BEHAVIOR)), default=0)


def require_whole_checkpoints(place: Path) -> None:
    """Every checkpoint that counts can be read, and is finite."""
    for stem in own_stems(run_folder(place) / BEHAVIOR):
        values = read_checkpoint(stem).variables.values()
        require(all(np.isfinite(value).all() for value in values), f"{stem.path} is not finite.")


def require_no_debris(place: Path, set_aside: Collection[Path] = ()) -> None:
    """`set_aside` are checkpoints that were spoiled on purpose, in their new places."""
    stems = {*set_aside, *(stem.path for stem in own_stems(run_folder(place) / BEHAVIOR))}
    for path in run_folder(place).rglob("*"):
        is_orphan = path.name.startswith(f"{BEHAVIOR}-") and path.with_name(path.name.partition(".")[0]) not in stems
        require(not is_orphan and not path.name.startswith("."), f"{path} was left behind.")


def require_matching_records(place: Path) -> None:
    """The final model, the pointer and the status are those of the newest checkpoints."""
    run = run_folder(place)
    if not (stems := stems_in(run / BEHAVIOR)):
        return
    last, states = stems[-1], own_stems(run / BEHAVIOR)[-1].manifest()["states"]
    status = json.loads((run / "run_logs/training_status.json").read_bytes())
    require((run / f"{BEHAVIOR}.onnx").read_bytes() == last.file(".onnx").read_bytes(), "The final model is stale.")
    pointer = (run / BEHAVIOR / "checkpoint").read_text()
    require(pointer.startswith(f'model_checkpoint_path: "{last.path.name}.ckpt"'), "The pointer is stale.")
    listed = [entry["steps"] for entry in status[BEHAVIOR]["checkpoints"]]
    require(listed == [stem.step for stem in stems], f"The status lists the checkpoints {listed}.")
    require(status["height"]["lesson_num"] == states["curriculum"]["height"]["lesson_num"], "The lesson differs.")
    require(status[BEHAVIOR].get("elo") == states.get("self_play", {}).get("elo"), "The rating differs.")
