"""Finding the checkpoint that a path means, and fitting it to a session."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from tf_trainers.errors import CheckpointError
from tf_trainers.graph.session import Session
from tf_trainers.saving.checkpoint import MANIFEST, Checkpoint, NewerFormatError, Stem, read_checkpoint, stems_in

logger = logging.getLogger(__name__)

AUTOSAVE = "autosave"
BEST = "best"


def open_checkpoint(path: Path) -> Checkpoint | None:
    """The newest whole checkpoint in a behavior's folder, or the one that a file belongs to. None if there is none."""
    if not path.is_dir():
        stem = Stem(path.with_name(re.sub(r"(\.ckpt(\.[\w-]+)?|\.onnx|\.nn)$", "", path.name)))
        return read_checkpoint(stem) if stem.file(MANIFEST).exists() else None
    candidates = [*stems_in(path / BEST), *stems_in(path / AUTOSAVE), *stems_in(path)]
    damage = None
    for stem in sorted(candidates, key=lambda stem: stem.step)[::-1]:
        try:
            return read_checkpoint(stem)
        except NewerFormatError:
            raise
        except CheckpointError as error:
            logger.warning("%s Trying the checkpoint before it.", error)
            damage = error
    if damage:
        raise CheckpointError(f"Every checkpoint in {path} is damaged. Restore one from a copy.") from damage
    return None


def load_variables(session: Session, checkpoint: Checkpoint, required: Collection[str]) -> None:
    """Loads what matches in name and shape, and says what does not. A `required` variable has to match."""
    matching, problems = {}, {}
    for name, variable in session.variables.items():
        stored = checkpoint.variables.get(name)
        if stored is None:
            problems[name] = f"{name} is not in the checkpoint"
        elif stored.shape != tuple(variable.shape):
            problems[name] = f"{name} has shape {stored.shape} in the checkpoint and {tuple(variable.shape)} here"
        else:
            matching[name] = stored
    if fatal := [problem for name, problem in problems.items() if name in required]:
        raise CheckpointError(
            f"The checkpoint {checkpoint.source} does not fit this network: {'; '.join(fatal[:3])}. Restore the "
            "network_settings, sensors and actions that it was trained with, or start a new run with --initialize-from."
        )
    session.write(matching)
    for name, problem in problems.items():
        if name in checkpoint.variables and session.variables[name].trainable:
            logger.warning("%s, so it starts fresh.", problem)
    if fresh := sorted({name.rpartition("/")[0] or name for name in problems if session.variables[name].trainable}):
        logger.info("Not in the checkpoint, so starting fresh: %s.", ", ".join(fresh))
    elif problems:
        logger.info("All networks were loaded. The optimizer's own state starts fresh.")
