"""The actions in a recording, from whichever fields its era used. Misfits raise ValueError."""

from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from tf_trainers.demos.container import Container
from tf_trainers.specs import ActionSpec


class RecordedActions(NamedTuple):
    spec: ActionSpec
    typed: bool  # Stored in the fields of package 1.7 on, not as one list of floats.
    present: np.ndarray  # [records] bool. The other columns have a row for each record with an action.
    continuous: np.ndarray
    discrete: np.ndarray


def describe_actions(spec: ActionSpec) -> str:
    return f"{spec.continuous} continuous actions and discrete branches of sizes {list(spec.branches)}"


def read_actions(container: Container, declared: ActionSpec, expected: ActionSpec | None) -> RecordedActions:
    """The header leaves out the actions of actuator components. Where it is wrong, `expected` is tried instead."""
    present, floats, choices, typed = _columns(container)
    if not np.isfinite(floats).all():
        raise ValueError("an action is not a finite number")

    def fits(spec: ActionSpec) -> bool:
        if typed:
            return (floats.shape[1], choices.shape[1]) == (spec.continuous, len(spec.branches))
        return floats.shape[1] == spec.continuous + len(spec.branches)

    spec = next((spec for spec in (declared, expected) if spec and fits(spec)), None)
    if not typed:  # Choices were stored as floats.
        continuous = spec.continuous if spec else 0 if declared.branches else floats.shape[1]
        floats, choices = floats[:, :continuous], floats[:, continuous:].clip(-1, 2**30).astype(np.int32)
    spec = spec or ActionSpec(floats.shape[1], tuple(max(choice, 0) + 1 for choice in choices.max(axis=0).tolist()))
    choices = choices * np.greater(spec.branches, 1)  # A branch of one leaves no choice, whatever a player wrote to it.
    if (choices < 0).any() or (choices >= np.array(spec.branches)).any():
        raise ValueError(f"a discrete action lies outside its branches of sizes {list(spec.branches)}")
    return RecordedActions(spec, typed, present, floats, choices)


def _columns(container: Container) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Which records have an action, their floats, their integers, and whether they are typed."""
    present: list[bool] = []
    floats, choices, layouts = [], [], set()
    for batch in container.actions():
        discrete = [() if container.is_bare else action.discrete[:] for action in batch]
        data = [b"" if container.is_bare else action.continuous for action in batch]
        typed = any(data) or any(discrete)
        if not typed:
            data = [action.vector for action in batch]
        sizes = list(zip(map(len, data), map(len, discrete), strict=True))
        filled = list(map(any, sizes))
        layouts |= {(*size, typed) for size in set(compress(sizes, filled))}
        present += filled
        floats.append(b"".join(data))
        choices.append(np.fromiter(chain.from_iterable(discrete), np.int32))
    if len(layouts) != 1:
        raise ValueError("its actions differ in length" if layouts else "it holds no actions")
    ((float_bytes, branches, typed),) = layouts
    if float_bytes % 4:
        raise ValueError("an action is damaged")
    rows = sum(present)
    return (
        np.array(present),
        np.frombuffer(b"".join(floats), "<f4").reshape(rows, float_bytes // 4),
        np.concatenate(choices).reshape(rows, branches),
        typed,
    )
