"""Writing a policy as the model files that Unity loads.

`kinds` and `runner` load without TensorFlow, so the modules that need it are imported on first use.
"""

from __future__ import annotations  # Or reading a signature would look up `Architecture`, which loads only later.

import logging
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tf_trainers.errors import ExportError
from tf_trainers.memory import release_freed_memory
from tf_trainers.saving.export.kinds import NN, ONNX, ModelKind, kind_for, kinds_for, refusals
from tf_trainers.specs import Version

if TYPE_CHECKING:
    from tf_trainers.policy.architecture import Architecture
    from tf_trainers.saving.export.writer import ModelWriter

logger = logging.getLogger(__name__)

__all__ = [
    "NN",
    "ONNX",
    "Exporter",
    "ModelKind",
    "check_exportable",
    "export_file",
    "export_model",
    "kind_for",
    "load_converters",
    "refusals",
]


def load_converters() -> None:
    try:
        from tf_trainers.saving.export import writer  # noqa: F401
    except Exception as error:  # Libraries of clashing versions raise all sorts while they load.
        raise ExportError(
            f"Models cannot be exported, because a converter does not load ({error}). "
            "Run: pip install --upgrade tf2onnx onnx onnxruntime"
        ) from error


def check_exportable(architecture: Architecture, package: Version) -> None:
    """Raises before training what would otherwise fail at the first checkpoint, and says which file the game needs."""
    load_converters()
    onnx, *others = kinds_for(architecture, package)
    if not (reasons := refusals(onnx, package)):
        return
    if any(not refusals(kind, package) for kind in others):
        logger.warning("This game needs the .nn file, not the .onnx: %s.", reasons[0])
    else:
        logger.warning("This game must move to a newer ML-Agents to use the trained model: %s.", reasons[0])


class Exporter:
    """Writes the models of one architecture. Only the first of a kind builds a graph."""

    def __init__(self, architecture: Architecture) -> None:
        self._architecture = architecture
        self._writers: dict[ModelKind, ModelWriter] = {}

    def write_all(
        self, weights: Mapping[str, np.ndarray], package: Version, stem: Path, graph_folder: Path | None
    ) -> list[Path]:
        """Writes `<stem>.onnx`, and `<stem>.nn` for packages before 2.0."""
        paths = []
        for kind in kinds_for(self._architecture, package):
            paths.append(stem.with_name(stem.name + kind.suffix))
            self.write(weights, kind, paths[-1], graph_folder)
        return paths

    def write(
        self, weights: Mapping[str, np.ndarray], kind: ModelKind, path: Path, graph_folder: Path | None = None
    ) -> None:
        """If anything fails, a file that was at `path` stays as it was. An ONNX file's graphs go into the folder."""
        try:
            from tf_trainers.saving.export.writer import ModelWriter

            release_freed_memory()  # So that the export's memory does not come on top of what training has left.
            if kind not in self._writers:
                self._writers[kind] = ModelWriter(self._architecture, kind)
            self._writers[kind].write(weights, path, graph_folder)
        except Exception as error:  # The converters have no error type of their own.
            raise ExportError(f"{path} was not written: {str(error).rstrip('.')}.") from error

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()


def export_model(
    architecture: Architecture,
    weights: Mapping[str, np.ndarray],
    package: Version,
    stem: Path,
    graph_folder: Path | None,
) -> list[Path]:
    with closing(Exporter(architecture)) as exporter:
        return exporter.write_all(weights, package, stem, graph_folder)


def export_file(architecture: Architecture, weights: Mapping[str, np.ndarray], kind: ModelKind, path: Path) -> None:
    with closing(Exporter(architecture)) as exporter:
        exporter.write(weights, kind, path)
