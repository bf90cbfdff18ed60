"""The form that every description takes, and how it reads in a terminal."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_trainers.specs import BehaviorSpec

Facts = dict[str, Any]

_CHART_COLUMNS, _CHART_ROWS = 60, 10
_BY_NAME = ("behaviors", "models", "demonstrations", "parameters", "observations")  # Their keys are users' own words.


def spec_facts(spec: BehaviorSpec) -> Facts:
    return {
        "observations": {
            f"{number} {sensor.name}".strip(): list(sensor.shape) for number, sensor in enumerate(spec.sensors)
        },
        "goal_signals": [number for number, sensor in enumerate(spec.sensors) if sensor.is_goal],
        "continuous_actions": spec.actions.continuous,
        "discrete_branches": list(spec.actions.branches),
    }


def as_text(facts: Facts) -> str:
    return "\n".join(_lines({key: value for key, value in facts.items() if key != "format_version"}))


def _lines(facts: Facts, by_name: bool = False) -> Iterator[str]:
    for key, value in facts.items():
        label = key if by_name else key.replace("_", " ")
        if value is None or value in ([], {}):
            continue
        if not by_name and key.endswith("_curve"):
            block = _chart(value)
        elif not by_name and key == "unity_packages":
            block = _verdicts(value)
        elif isinstance(value, dict):
            block = _lines(value, not by_name and key in _BY_NAME)
        else:
            yield f"{label}: {_word(value)}"
            continue
        yield f"{label}:"
        yield from (f"  {line}" for line in block)


def _word(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and isinstance(value[0], str):
        return ", ".join(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}" if isinstance(value, float) else str(value)


def _verdicts(verdicts: list[Facts]) -> Iterator[str]:
    for each in verdicts:
        releases = " to ".join(dict.fromkeys((each["first"], each["last"])))
        reasons = [*each["faults"], *(f"but {caution}" for caution in each["cautions"])] or [""]
        start = f"{releases:<16}{'works' if each['works'] else 'FAILS':<7}"
        yield from (
            f"{' ' * len(start) if number else start}{reason}".rstrip() for number, reason in enumerate(reasons)
        )


def _chart(curve: list[tuple[int, float]]) -> Iterator[str]:
    """A column shows the mean of the points that fall in it. ASCII, which every console has."""
    steps, values = np.array(curve, float).T
    columns = np.rint(steps.clip(0) / max(steps.max(), 1) * (_CHART_COLUMNS - 1)).astype(int)
    means = {column: values[columns == column].mean() for column in set(columns.tolist())}
    low, high = min(means.values()), max(means.values())
    rows = 1 if math.isclose(low, high) else _CHART_ROWS
    grid = [[" "] * _CHART_COLUMNS for _ in range(rows)]
    for column, mean in means.items():
        grid[round((high - mean) / (high - low or 1) * (rows - 1))][column] = "*"
    labels = {rows - 1: f"{low:.4g}", 0: f"{high:.4g}"}
    yield from (f"{labels.get(number, ''):>10} |{''.join(row)}".rstrip() for number, row in enumerate(grid))
    yield f"{'':>10} +{'-' * _CHART_COLUMNS}"
    yield f"{'':>10}  0{f'step {steps.max():,.0f}':>{_CHART_COLUMNS - 1}}"
    yield f"last {values[-1]:.4g}; best {values.max():.4g} at step {steps[values.argmax()]:,.0f}"
