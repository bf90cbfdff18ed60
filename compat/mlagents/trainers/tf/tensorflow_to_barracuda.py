from pathlib import Path
from typing import Any

from tf_trainers.errors import CheckpointError
from tf_trainers.saving.export import NN, export_file, kind_for
from tf_trainers.saving.loading import open_checkpoint

_PACKAGE = (1, 0, 0)  # Takes .nn files with memory, which 2.0 and later refuse.


def convert(source_file: str, target_file: str, *options: Any, **named_options: Any) -> None:
    """Writes the policy in a frozen graph of ML-Agents as a .nn file. Other graphs are refused."""
    if not (source := open_checkpoint(Path(source_file))):
        raise CheckpointError(f"There is no frozen graph at {source_file}.")
    export_file(source.architecture, source.variables, kind_for(source.architecture, _PACKAGE, NN), Path(target_file))
