"""Reads Barracuda's `.nn` format, version 16. It needs no TensorFlow."""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.errors import ExportError

FORMAT = 16


class NnLayer(NamedTuple):
    name: str
    type: int
    activation: int
    pad: list[int]
    stride: list[int]
    pool: list[int]
    axis: int
    alpha: float
    beta: float
    inputs: list[str]
    tensors: dict[str, Any]  # Arrays, once the weights at the end of the file are read.


class NnFile:
    def __init__(self, path: Path) -> None:
        self._file = io.BytesIO(path.read_bytes())
        try:
            (self.format,) = self._read("q")
            if self.format != FORMAT:
                raise ValueError(f"it does not start as Barracuda's format {FORMAT} does")
            self.inputs = dict(self._list(lambda: (self._text(), self._ints())))
            self.outputs = self._list(self._text)
            self.memories = self._list(lambda: (self._ints(), self._text(), self._text()))  # Shape, input, output.
            self.layers = self._list(self._layer)
            weights = np.frombuffer(self._file.read(), "<f4")
            for layer in self.layers:
                for name, (shape, start, _, size) in layer.tensors.items():
                    layer.tensors[name] = weights[start : start + size].reshape(shape)
        except (struct.error, ValueError) as error:
            raise ExportError(f"{path} is damaged, or is no .nn model ({error}).") from error
        self.tensors = {name: value for layer in self.layers for name, value in layer.tensors.items()}

    def _layer(self) -> NnLayer:
        name = self._text()
        kind, activation, _, _ = self._read("4i")
        pad, stride, pool = self._ints(), self._ints(), self._ints()
        axis, alpha, beta, _ = self._read("iffi")
        inputs = self._list(self._text)
        places = dict(self._list(lambda: (self._text(), (self._ints(), *self._read("qii")))))
        return NnLayer(name, kind, activation, pad, stride, pool, axis, alpha, beta, inputs, places)

    def _read(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._file.read(struct.calcsize(f"<{layout}")))

    def _list[T](self, item: Callable[[], T]) -> list[T]:
        return [item() for _ in range(self._read("i")[0])]

    def _ints(self) -> list[int]:
        return self._list(lambda: self._read("i")[0])

    def _text(self) -> str:
        return self._file.read(self._read("i")[0]).decode("ascii")
