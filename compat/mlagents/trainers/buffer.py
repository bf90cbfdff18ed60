"""Experience as lists by name. No trainer keeps it so; see `conversion`."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, BinaryIO

import h5py
import numpy as np

from mlagents_envs.exception import UnityException


class BufferException(UnityException):
    """The fields do not hold what was asked for."""


class BufferKey(StrEnum):
    """The keys of 0.24 on. Each equals the text that was the key before."""

    ACTION_MASK = "action_mask"
    ADVANTAGES = "advantages"
    CONTINUOUS_ACTION = "continuous_action"
    DISCRETE_ACTION = "discrete_action"
    DISCOUNTED_RETURNS = "discounted_returns"
    DONE = "done"
    ENVIRONMENT_REWARDS = "environment_rewards"
    MASKS = "masks"
    MEMORY = "memory"
    PREV_ACTION = "prev_action"


class AgentBufferField(list[Any]):
    padding_value = 0.0

    def __str__(self) -> str:
        return str(np.shape(self))

    def append(self, element: Any, padding_value: float = 0.0) -> None:
        super().append(element)
        self.padding_value = padding_value

    def extend(self, data: Iterable[Any]) -> None:
        super().extend(np.array(data, np.float32))

    def set(self, data: Sequence[Any]) -> None:
        self[:] = np.array(data, np.float32 if len(data) and isinstance(data[0], float) else None)

    def reset_field(self) -> None:
        self.clear()

    def get_batch(
        self, batch_size: int | None = None, training_length: int | None = 1, sequential: bool = True
    ) -> np.ndarray:
        """The newest sequences, end to end. Sequential ones are padded in front; the others overlap."""
        length = training_length or 1
        stride = length if sequential else 1
        available = -(-len(self) // length) if sequential else max(len(self) - length + 1, 0)
        count = available if batch_size is None else batch_size
        if count > available:
            raise BufferException(f"{len(self)} entries make {available} sequences of {length}, not {count}.")
        starts = len(self) - length - stride * np.arange(count)[::-1]
        rows = (starts[:, None] + np.arange(length)).ravel()
        batch = np.array([self[row if row >= 0 else -1] for row in rows], np.float32)
        batch[rows < 0] *= self.padding_value
        return batch


class AgentBuffer(dict[Any, Any]):
    """Reading a field that is not there makes it."""

    AgentBufferField = AgentBufferField

    def __missing__(self, key: Any) -> Any:
        return self.setdefault(key, AgentBufferField())

    def __str__(self) -> str:
        return ", ".join(f"{key!r} : {field}" for key, field in self.items())

    @property
    def num_experiences(self) -> int:
        return len(next(iter(self.values()), ()))

    @property
    def update_buffer(self) -> AgentBuffer:
        """Where the data was up to 0.12."""
        return self

    def reset_agent(self) -> None:
        for field in self.values():
            field.clear()

    def check_length(self, key_list: Sequence[Any]) -> bool:
        if len(key_list) < 2:
            return True
        return all(key in self for key in key_list) and len({len(self[key]) for key in key_list}) == 1

    def shuffle(self, sequence_length: int, key_list: Sequence[Any] | None = None) -> None:
        keys = self._aligned(key_list)
        order = np.random.permutation(len(self[keys[0]]) // sequence_length)
        for key in keys:
            self[key][:] = _sequences(self[key], order, sequence_length)

    def make_mini_batch(self, start: int, end: int) -> AgentBuffer:
        return AgentBuffer({key: AgentBufferField(field[start:end]) for key, field in self.items()})

    def sample_mini_batch(self, batch_size: int, sequence_length: int = 1) -> AgentBuffer:
        drawn = np.random.randint(self.num_experiences // sequence_length, size=batch_size // sequence_length)
        batch = AgentBuffer()
        for key, field in self.items():
            batch[key].extend(_sequences(field, drawn, sequence_length))
        return batch

    def truncate(self, max_length: int, sequence_length: int = 1) -> None:
        """Keeps the newest whole sequences that fit."""
        surplus = self.num_experiences - max_length // sequence_length * sequence_length
        for field in self.values():
            del field[: max(surplus, 0)]

    def resequence_and_append(
        self,
        target_buffer: AgentBuffer,
        key_list: Sequence[Any] | None = None,
        batch_size: int | None = None,
        training_length: int | None = None,
    ) -> None:
        for key in self._aligned(key_list):
            target_buffer[key].extend(self[key].get_batch(batch_size, training_length))

    def save_to_file(self, file_object: BinaryIO) -> None:
        with h5py.File(file_object, "w") as file:
            for key, field in self.items():
                file.create_dataset(getattr(key, "value", key), data=np.array(field, np.float32), compression="gzip")

    def load_from_file(self, file_object: BinaryIO) -> None:
        with h5py.File(file_object, "r") as file:
            self.update({key: AgentBufferField(dataset[()]) for key, dataset in file.items()})

    def _aligned(self, key_list: Sequence[Any] | None) -> list[Any]:
        keys = list(self if key_list is None else key_list)
        if not self.check_length(keys):
            raise BufferException(f"The fields {keys} differ in length.")
        return keys


def _sequences(field: list[Any], numbers: np.ndarray, length: int) -> list[Any]:
    return [entry for number in numbers for entry in field[number * length : (number + 1) * length]]
