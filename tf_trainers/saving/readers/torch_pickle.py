"""Reads what `torch.save` wrote, without PyTorch and without running anything from the file.

The pickle is never given to `pickle`. Its instructions are interpreted here, and only those that build tensors and
plain containers are known.
"""

import math
import pickletools
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.errors import DamageError, read_failure

MOST_BYTES = 2**31  # Of the archive once unpacked, and of all its tensors together.
MOST_PICKLE_BYTES = 2**22  # It holds only names and shapes, at about 150 bytes a tensor.

_STORAGES = {
    "torch.FloatStorage": "<f4",
    "torch.DoubleStorage": "<f8",
    "torch.LongStorage": "<i8",
    "torch.IntStorage": "<i4",
}
_DICT, _TENSOR = "collections.OrderedDict", "torch._utils._rebuild_tensor_v2"
_LITERALS = {"BINUNICODE", "BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "NONE"}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


class _Global(NamedTuple):
    name: str


def read_pt(path: Path) -> Any:
    """The saved object, with read-only NumPy arrays for its tensors."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _Interpreter(path, archive).run()
    except (
        *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise read_failure(error, f"{path} is damaged, or is no PyTorch checkpoint ({error}).") from error


class _Interpreter:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._storages: dict[str, bytes] = {}
        self._tensor_bytes = 0

        files = archive.infolist()
        self._require_within(sum(file.file_size for file in files), MOST_BYTES, "its contents")
        pickles = [file for file in files if file.filename.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise ValueError("it needs exactly one data.pkl")
        self._require_within(pickles[0].file_size, MOST_PICKLE_BYTES, "its names and shapes")
        self._folder = pickles[0].filename.partition("/")[0]

    def run(self) -> Any:
        for opcode, argument, _ in pickletools.genops(self._read("data.pkl")):
            self._step(opcode.name, argument)
        return self._stack.pop()

    def _step(self, instruction: str, argument: Any) -> None:
        stack = self._stack
        match instruction:
            case "PROTO" | "STOP":
                pass
            case _ if instruction in _LITERALS:
                stack.append(argument)
            case "NEWTRUE" | "NEWFALSE":
                stack.append(instruction == "NEWTRUE")
            case "EMPTY_DICT" | "EMPTY_LIST":
                stack.append({} if instruction == "EMPTY_DICT" else [])
            case "MARK":
                self._marks.append(len(stack))
            case _ if instruction == "TUPLE" or instruction in _TUPLE_SIZES:
                stack.append(tuple(self._take(_TUPLE_SIZES.get(instruction))))
            case "APPEND" | "APPENDS":
                items = self._take(1 if instruction == "APPEND" else None)
                list.extend(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._take(2 if instruction == "SETITEM" else None)
                if not all(isinstance(key, str) or (isinstance(key, int) and 0 <= key < 2**32) for key in items[::2]):
                    raise ValueError("a key is neither a name nor an index")
                dict.update(stack[-1], zip(items[::2], items[1::2], strict=True))
            case "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "BUILD":
                stack.pop()  # The attributes of a state dict, which hold only its layers' versions.
            case "GLOBAL":
                stack.append(self._global(argument.replace(" ", ".")))
            case "BINPERSID":
                stack.append(self._storage(stack.pop()))
            case "REDUCE":
                stack.append(self._call(*self._take(2)))
            case _:
                raise self._refusal(f"the pickle instruction {instruction}")

    def _take(self, count: int | None) -> list[Any]:
        """So many items off the stack, or all since the last mark."""
        start = self._marks.pop() if count is None else len(self._stack) - count
        if start < 0:
            raise ValueError("an instruction lacks its arguments")
        items, self._stack[start:] = self._stack[start:], []
        return items

    def _global(self, name: str) -> _Global:
        if name not in (_DICT, _TENSOR, *_STORAGES):
            raise self._refusal(repr(name[:200]))
        return _Global(name)

    def _call(self, function: _Global, arguments: tuple[Any, ...]) -> Any:
        if function.name == _TENSOR:
            return self._tensor(*arguments[:4])
        if function.name != _DICT or len(arguments):
            raise self._refusal(f"a call of {function.name}")
        return {}

    def _storage(self, reference: tuple[str, _Global, str, str, int]) -> np.ndarray:
        _tag, kind, key, _device, _length = reference
        if not isinstance(key, str):
            raise ValueError("a storage has no name")
        if key not in self._storages:
            self._storages[key] = self._read(f"data/{key}")
        return np.frombuffer(self._storages[key], _STORAGES[kind.name])

    def _tensor(self, storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
        if len(shape) > 8 or not all(isinstance(n, int) and n >= 0 for n in (offset, *shape, *strides[:9])):
            raise ValueError("a tensor has an impossible shape or stride")
        last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        if not (size := math.prod(shape)):
            return np.empty(shape, storage.dtype)
        if max(last + 1, size) > len(storage):
            raise ValueError("a tensor reaches outside its storage")
        self._tensor_bytes += size * storage.itemsize
        self._require_within(self._tensor_bytes, MOST_BYTES, "its tensors")
        steps = [stride * storage.itemsize for stride in strides]
        return np.ndarray(shape, storage.dtype, storage, offset * storage.itemsize, steps)

    def _read(self, name: str) -> bytes:
        """No more than the archive declares, whatever the compressed data would give."""
        entry = self._archive.getinfo(f"{self._folder}/{name}")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in an unusual way")
        with self._archive.open(entry) as file:
            return file.read(entry.file_size)

    def _require_within(self, size: int, limit: int, what: str) -> None:
        if size > limit:
            raise DamageError(f"{self._path} is too large: {what} take more than the limit of {limit >> 20} MiB.")

    def _refusal(self, what: str) -> DamageError:
        return DamageError(
            f"{self._path} asks for {what}, which is neither a tensor nor a plain container. Nothing in it was run. "
            "Use a checkpoint as mlagents-learn saved it."
        )
