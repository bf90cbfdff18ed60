"""Writing a policy as the model files that Unity loads.

`kinds` and `runner` load without TensorFlow, so the modules that need it are imported on first use.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from tf_trainers.errors import ExportError
from tf_trainers.files import written_aside
from tf_trainers.memory import release_freed_memory
from tf_trainers.saving.export.kinds import NN, ONNX, ModelKind, kind_for, kinds_for, refusals
from tf_trainers.specs import Version

if TYPE_CHECKING:
    from tf_trainers.policy.architecture import Architecture

logger = logging.getLogger(__name__)

__all__ = ["NN", "ONNX", "ModelKind", "check_exportable", "export_file", "export_model", "kind_for", "refusals"]


def check_exportable(architecture: Architecture, package: Version) -> None:
    """Raises before training what would otherwise fail at the first checkpoint, and says which file the game needs."""
    try:
        from tf_trainers.saving.export import check, onnx_file  # noqa: F401
    except Exception as error:  # Libraries of clashing versions raise all sorts while they load.
        raise ExportError(
            f"Models cannot be exported, because a converter does not load ({error}). "
            "Run: pip install --upgrade tf2onnx onnx onnxruntime"
        ) from error
    onnx, *others = kinds_for(architecture, package)
    if not (reasons := refusals(onnx, package)):
        return
    if any(not refusals(kind, package) for kind in others):
        logger.warning("This game needs the .nn file, not the .onnx: %s.", reasons[0])
    else:
        logger.warning("This game must move to a newer ML-Agents to use the trained model: %s.", reasons[0])


def export_model(
    architecture: Architecture,
    weights: Mapping[str, np.ndarray],
    package: Version,
    stem: Path,
    graph_folder: Path | None,
) -> list[Path]:
    """Writes `<stem>.onnx`, and `<stem>.nn` for packages before 2.0. The ONNX file's graphs go into `graph_folder`."""
    paths = []
    for kind in kinds_for(architecture, package):
        paths.append(stem.with_name(stem.name + kind.suffix))
        export_file(architecture, weights, kind, paths[-1], graph_folder if kind.suffix == ONNX else None)
    return paths


def export_file(
    architecture: Architecture,
    weights: Mapping[str, np.ndarray],
    kind: ModelKind,
    path: Path,
    graph_folder: Path | None = None,
) -> None:
    """Writes one model. If anything fails, a file that was at `path` stays as it was."""
    try:
        from tf_trainers.saving.export.check import check_onnx
        from tf_trainers.saving.export.freezing import write_graphs
        from tf_trainers.saving.export.graph import ExportGraph
        from tf_trainers.saving.export.nn_file import to_nn
        from tf_trainers.saving.export.onnx_file import to_onnx

        release_freed_memory()  # Here and below, so that no stage's memory comes on top of the last one's.
        with ExportGraph(architecture, weights, kind) as graph, TemporaryDirectory() as temporary:
            frozen = write_graphs(graph.session, graph.outputs, graph_folder or Path(temporary))
            with written_aside(path) as draft:
                if kind.suffix == NN:
                    draft.write_bytes(to_nn(frozen, list(graph.outputs)))
                else:
                    draft.write_bytes(to_onnx(frozen, list(graph.outputs)))
                    del frozen
                    release_freed_memory()
                    check_onnx(draft, graph)
    except Exception as error:  # The converters have no error type of their own.
        raise ExportError(f"{path} was not written: {error}") from error
