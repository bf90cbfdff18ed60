"""What games up to API-11 exchange beside actions and observations: text, memories, values and previous actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlagents.envs.brain import BrainInfo
from mlagents_envs.exception import UnityActionException
from tf_trainers.unity.schema import AgentInfos, Envelope


def flatten(given: Any) -> np.ndarray:
    """The numbers in a scalar, an array or nested lists of either, as float32."""
    try:
        return np.asarray(given, np.float32).ravel()
    except (TypeError, ValueError) as error:
        if isinstance(given, list | tuple):  # Its parts may only differ in shape.
            return np.concatenate([flatten(part) for part in given])
        raise UnityActionException(f"Actions must be numbers: {error}") from None


def per_agent(field: str, brain: str, given: Any, agents: int) -> Sequence[Any]:
    """Each agent's value for a field of its action message. Empty if none was given."""
    if field == "text":
        values = [given] * agents if isinstance(given, str) else list(given)
    elif field == "value":
        values = flatten(given).tolist()
    else:
        numbers = flatten(given)
        fits = agents and len(numbers) and len(numbers) % agents == 0
        values = [row.tobytes() for row in numbers.reshape(agents, -1)] if fits else list(numbers)
    if len(values) not in (0, agents):
        raise UnityActionException(f"Brain {brain} has {agents} agents, but got {len(values)} entries of {field}.")
    return values


def add_to_reply(reply: bytes, additions: Mapping[tuple[str, str], Sequence[Any]]) -> bytes:
    """`additions` are by brain and field."""
    envelope = Envelope.FromString(reply)
    messages = {entry.name: entry.actions.actions for entry in envelope.input.command.behaviors}
    for (brain, field), values in additions.items():
        for message, value in zip(messages.get(brain, ()), values, strict=False):
            setattr(message, field, value)
    return envelope.SerializeToString()


def read_into(info: BrainInfo, payload: bytes) -> None:
    records = AgentInfos.FromString(payload).records[:]
    info.text_observations = [record.text for record in records]
    info.previous_text_actions = [record.previous_text for record in records]
    info.previous_vector_actions = _padded([record.previous_action for record in records])
    if any(memories := [record.memories for record in records]):
        info.memories = _padded(memories)


def _padded(rows: list[bytes]) -> np.ndarray:
    width = max(map(len, rows))
    joined = b"".join([row.ljust(width, b"\0") for row in rows])
    return np.ndarray((len(rows), width // 4), np.float32, joined).astype(np.float64)
