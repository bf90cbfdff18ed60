"""Finds and opens the PyTorch checkpoints of ML-Agents 0.22 to 1.1.0."""

from pathlib import Path

import attrs
import numpy as np

from tf_trainers.errors import DamageError
from tf_trainers.file_names import ONNX, ORIGINALS, TORCH
from tf_trainers.saving.checkpoint import Checkpoint, step_in_name
from tf_trainers.saving.readers.torch_networks import MODULES, interpret
from tf_trainers.saving.readers.torch_pickle import read_pt
from tf_trainers.specs import BehaviorSpec
from tf_trainers.stats import read_curve

LATEST = "checkpoint.pt"  # A copy of the last save, and the one that the original resumed from.


def sources_in(folder: Path) -> list[Path]:
    """In the order in which to try them."""
    files = (file for file in folder.glob(f"*{TORCH}") if file.is_file())
    return sorted(files, key=lambda file: (file.name == LATEST, step_in_name(file), file.name), reverse=True)


def read_source(source: Path, game: BehaviorSpec | None) -> Checkpoint:
    saved = read_pt(source)
    try:
        modules = {
            name: {key: tensor for key, tensor in module.items() if isinstance(tensor, np.ndarray)}
            for name, module in saved.items()
            if name in MODULES
        }
        checkpoint = interpret(source, modules, game, _models_near(source))
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise DamageError(f"{source} holds no weights of an ML-Agents policy ({error}).") from error
    return _with_entropy_coefficients(checkpoint) if checkpoint.trainer == "sac" else checkpoint


def _with_entropy_coefficients(checkpoint: Checkpoint) -> Checkpoint:
    """The original never saved them, but it charted them. Back at `init_entcoef` they would undo the training."""
    actions = checkpoint.architecture.spec.actions
    kinds = ["Continuous"] * bool(actions.continuous) + ["Discrete"] * len(actions.branches)
    charted = {kind: _last_charted(checkpoint, f"Policy/{kind} Entropy Coeff") for kind in set(kinds)}
    # 0.22 had one kind of action, and one chart.
    values = np.array([charted[kind] or _last_charted(checkpoint, "Policy/Entropy Coeff") for kind in kinds])
    if not values.all():
        return checkpoint
    logs = np.log(values).astype(np.float32).reshape(-1 if actions.branches else ())
    return attrs.evolve(checkpoint, variables=checkpoint.variables | {"log_ent_coef": logs})


def _last_charted(checkpoint: Checkpoint, tag: str) -> float:
    """0 if TensorBoard's files in its folder hold none up to its step."""
    curve = reversed(read_curve(checkpoint.source.parent, tag))
    return next((value for step, value in curve if step <= checkpoint.step and 0 < value < np.inf), 0.0)


def _models_near(source: Path) -> list[Path]:
    """Its own first. Any other may be left over from an earlier run of the same id."""
    folder = source.absolute().parent
    final = folder.name + ONNX
    others = sorted(folder.glob(f"*{ONNX}"), key=step_in_name, reverse=True)
    places = [source.with_suffix(ONNX), folder / ORIGINALS / final, folder.parent / final, *others]
    return [place for place in dict.fromkeys(places) if place.is_file()]
