"""Finding the checkpoint that a path means, and fitting it to a session."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from tf_trainers.errors import CheckpointError, DamageError, read_failure
from tf_trainers.file_names import AUTOSAVE, BEST, GRAPHS, MANIFEST, POINTER, TORCH
from tf_trainers.graph.session import Session
from tf_trainers.saving.checkpoint import Checkpoint, read_checkpoint
from tf_trainers.saving.keeping import own_stems
from tf_trainers.saving.readers import tf_files, torch_files
from tf_trainers.saving.stems import Stem
from tf_trainers.specs import BehaviorSpec

logger = logging.getLogger(__name__)

_FILE_OF_A_CHECKPOINT = re.compile(r"(\.(ckpt|cptk)(\.[\w-]+)?|\.onnx|\.nn|\.pt)$")
# The parts of a behavior, by how their variables' names start.
_PARTS = {
    "the actor": ("policy/", "lstm_policy/"),
    "the critics": ("critic/", "target_network/"),
    "the observation statistics": ("running_mean",),
    "the entropy coefficient": ("log_ent_coef",),
    "curiosity": ("curiosity/",),
    "GAIL": ("GAIL_model/",),
    "RND": ("rnd/",),
}


def open_checkpoint(path: Path, behavior: str | None = None, game: BehaviorSpec | None = None) -> Checkpoint | None:
    """A checkpoint of any era, from a behavior's folder, any file of a checkpoint, or a frozen graph.

    Of a folder it takes the newest that is whole. None if nothing is there.
    behavior: picks among the brains that ML-Agents 0.4 and 0.5 saved in one file.
    game: supplies the sensors' shapes, which the original's checkpoints record only in part.
    """
    read_torch = partial(torch_files.read_source, game=game)
    if path.suffix.lower() == TORCH and path.is_file():
        return read_torch(path)
    # Both mean "the newest". Configs name checkpoint.pt also in runs that tf-trainers has made.
    if (path.name == POINTER and path.is_file()) or (path.name == torch_files.LATEST and not path.exists()):
        path = path.parent
    read_old = partial(tf_files.read_source, behavior=behavior, game=game)
    if path.is_dir():
        _require_listing(path, path / AUTOSAVE, path / BEST)
        # The original's checkpoints in a folder that has ours are the ones that this run has left behind.
        own = [partial(read_checkpoint, stem) for stem in reversed(own_stems(path))]
        from_torch = [partial(read_torch, source) for source in torch_files.sources_in(path)]
        from_tf = [partial(read_old, source) for source in tf_files.sources_in(path)]
        return _first_whole([*own, *from_torch, *from_tf], path)
    stem = Stem(path.parent / _FILE_OF_A_CHECKPOINT.sub("", path.name))
    if stem.file(MANIFEST).exists(follow_symlinks=False):
        return read_checkpoint(stem)
    if prefix := tf_files.prefix_of(stem.path):
        return read_old(prefix)
    if stem.file(TORCH).is_file():
        return read_torch(stem.file(TORCH))
    if not path.exists():
        return None
    if path.suffix in GRAPHS:
        return read_old(path)
    raise CheckpointError(
        f"{path} is neither a frozen graph nor part of a whole checkpoint. Name the behavior's folder."
    )


def _require_listing(*folders: Path) -> None:
    """`glob` finds nothing in a folder that it cannot list, and an older checkpoint would pass for the newest."""
    for folder in folders:
        try:
            list(folder.iterdir())
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError as error:
            raise read_failure(error, f"{folder} cannot be listed ({error}).") from error


def _first_whole(readers: Sequence[Callable[[], Checkpoint | None]], folder: Path) -> Checkpoint | None:
    damage: list[DamageError] = []
    for read in readers:
        try:
            checkpoint = read()
        except DamageError as error:
            damage.append(error)
            continue
        if checkpoint:
            for problem in damage:
                logger.warning("%s Taking %s instead.", problem, checkpoint.source.name)
            return checkpoint
    if damage:
        raise CheckpointError(f"Nothing in {folder} can be loaded. {damage[0]}") from damage[0]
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
    if checkpoint.releases:
        parts = [part for part, starts in _PARTS.items() if any(name.startswith(starts) for name in matching)]
        logger.info("That is from %s. Loaded %s.", checkpoint.era, ", ".join(parts) or "nothing")
    unloaded = [name for name in problems if session.variables[name].trainable]
    for name in unloaded:
        if name in checkpoint.variables:
            logger.warning("%s, so it starts fresh.", problems[name])
    if fresh := sorted({name.rpartition("/")[0] or name for name in unloaded if name not in checkpoint.variables}):
        logger.info("Not in the checkpoint, so starting fresh: %s.", ", ".join(fresh))
    elif problems and not unloaded:
        logger.info("All networks were loaded. The optimizer's own state starts fresh.")
