"""The steps from weights to a model file: freeze, convert, check, and put in place."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from tf_trainers.file_names import FROZEN, NN, RAW
from tf_trainers.files import write_file, written_aside
from tf_trainers.graph.values import Call
from tf_trainers.memory import release_freed_memory
from tf_trainers.policy.architecture import Architecture
from tf_trainers.saving.export.check import as_trained, check_onnx
from tf_trainers.saving.export.freezing import Freezer
from tf_trainers.saving.export.graph import ExportGraph
from tf_trainers.saving.export.kinds import ModelKind
from tf_trainers.saving.export.nn_file import to_nn
from tf_trainers.saving.export.onnx_file import OnnxTemplate


class ModelWriter:
    """Writes one kind of model, time and again. All that depends on no weight is done once."""

    def __init__(self, architecture: Architecture, kind: ModelKind) -> None:
        self._graph = graph = ExportGraph(architecture, kind)
        self._raw = graph.session.graph.as_graph_def().SerializeToString(deterministic=True)
        self._freezer = Freezer(graph.session, graph.outputs)

    def write(self, weights: Mapping[str, np.ndarray], path: Path, graph_folder: Path | None) -> None:
        self._graph.load(weights)
        constants = self._freezer.constants()
        if self._graph.kind.suffix == NN:
            write_file(path, to_nn(self._freezer.freeze(constants), list(self._graph.outputs)))
            return
        if graph_folder:
            write_file(graph_folder / RAW, self._raw)
            write_file(graph_folder / FROZEN, self._freezer.freeze(constants).SerializeToString(deterministic=True))
        with written_aside(path) as draft:
            draft.write_bytes(self._template.filled(constants))
            release_freed_memory()  # So that the check's memory does not come on top of the converter's.
            check_onnx(draft, self._graph.architecture, self._reference)

    @cached_property
    def _template(self) -> OnnxTemplate:
        return OnnxTemplate(self._freezer, list(self._graph.outputs))

    @cached_property
    def _reference(self) -> Call:
        return as_trained(self._graph)

    def close(self) -> None:
        self._graph.session.close()
