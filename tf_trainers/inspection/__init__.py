"""Describes a run, checkpoint, model, demonstration or config of any era, as JSON data.

Each kind's module is imported on first use, since only checkpoints need TensorFlow.
"""

from pathlib import Path

from tf_trainers.errors import CheckpointError, UserError
from tf_trainers.file_names import LOGS, MANIFEST, MODELS
from tf_trainers.inspection.facts import Facts

FORMAT_VERSION = 1

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def inspect(path: Path, behavior: str | None = None) -> Facts:
    """`behavior` picks one of a run's behaviors, or of the brains in a checkpoint of 0.4 or 0.5."""
    path = path.expanduser()
    try:
        return {"format_version": FORMAT_VERSION, "path": str(path), **_describe(path, behavior)}
    except UserError as error:
        if path.name in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error


def _describe(path: Path, behavior: str | None) -> Facts:
    suffix = path.suffix.lower() if path.is_file() else ""
    inside = {file.suffix.lower() for file in path.iterdir()} - {".meta"} if path.is_dir() else set()
    if path.absolute().parent.name == LOGS:
        raise CheckpointError(f"{path} is a log. Inspect its run's folder, {path.absolute().parent.parent}.")
    if suffix in MODELS:
        from tf_trainers.inspection.models import describe_model

        return describe_model(path)
    if suffix == ".demo" or ".demo" in inside:
        from tf_trainers.inspection.demos import describe_demos

        return describe_demos(path)
    if (suffix in _CONFIG_SUFFIXES and not path.name.endswith(MANIFEST)) or inside == {".json"}:
        from tf_trainers.inspection.configs import describe_config

        return describe_config(path)
    from tf_trainers.inspection.runs import describe_saved

    return describe_saved(path, behavior)
