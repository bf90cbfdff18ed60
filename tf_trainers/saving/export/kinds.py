"""The kinds of model file, and which releases of Unity's package load each."""

from __future__ import annotations  # Or reading a signature would look up `Architecture`, which loads only later.

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from tf_trainers.errors import ExportError
from tf_trainers.file_names import NN, ONNX
from tf_trainers.specs import SensorKind, Version

if TYPE_CHECKING:
    from tf_trainers.policy.architecture import Architecture

_SPLIT_NAMES: Version = (1, 7, 0)
_VERSION_3: Version = (2, 0, 0)
SENTIS: Version = (3, 0, 0)


class ModelKind(NamedTuple):
    """All about a model that decides which packages load it."""

    suffix: str
    version: int  # Unity's `version_number`. 2: one vector input, and C# samples. 3: an input per sensor.
    split_names: bool  # `continuous_actions` and `discrete_actions`, rather than `action`.
    has_branches: bool
    has_memory: bool
    has_entities: bool = False
    reorders_entities: bool = False  # Barracuda hands a buffer sensor over with its axes mixed up, and Sentis does not.
    has_hypernetwork: bool = False


class _Rule(NamedTuple):
    concerns: Callable[[ModelKind], bool]
    reason: str
    since: Version = (0, 0, 0)
    before: Version | None = None


_FITS_NN = _Rule(
    lambda kind: kind.suffix == NN and (kind.has_entities or kind.has_hypernetwork),
    "a .nn file cannot hold attention or a hypernetwork, so use the .onnx",
    before=(0, 0, 0),
)
_RULES = [
    _FITS_NN,
    _Rule(lambda _: True, "UnitySDK reads only TensorFlowSharp's .bytes files before 0.7", since=(0, 7, 0)),
    _Rule(lambda kind: kind.suffix == ONNX, "ONNX files load from package 0.14 on", since=(0, 14, 0)),
    _Rule(
        lambda kind: kind.suffix == ONNX and kind.has_branches,
        "ONNX files with discrete actions load from package 0.15 on",
        since=(0, 15, 0),
    ),
    _Rule(
        lambda kind: kind.suffix == ONNX and kind.has_memory,
        "ONNX files with memory work from package 2.0 on",
        since=_VERSION_3,
    ),
    _Rule(lambda kind: kind.version == 3, "version 3 models load from package 2.0 on", since=_VERSION_3),
    _Rule(
        lambda kind: kind.split_names,
        "separate continuous and discrete outputs, which hybrid actions need, are read from package 1.7 on",
        since=_SPLIT_NAMES,
    ),
    _Rule(
        lambda kind: kind.version == 2 and kind.has_memory,
        "version 2 models with memory are refused from package 2.0 on",
        before=_VERSION_3,
    ),
    _Rule(lambda kind: kind.suffix == NN, ".nn files are not read from package 3.0 on", before=SENTIS),
    _Rule(lambda kind: kind.has_entities, "buffer sensors are read from package 1.8 on", since=(1, 8, 0)),
    _Rule(
        lambda kind: kind.reorders_entities,
        "it reads buffer sensors in Barracuda's order, which is wrong from package 3.0 on",
        before=SENTIS,
    ),
    _Rule(
        lambda kind: kind.has_entities and not kind.reorders_entities,
        "it reads buffer sensors in Sentis's order, which is wrong before package 3.0",
        since=SENTIS,
    ),
]


def refusals(kind: ModelKind, package: Version) -> list[str]:
    """Why this package cannot use such a model. Empty if it can."""
    return [
        rule.reason
        for rule in _RULES
        if rule.concerns(kind) and (package < rule.since or (rule.before and package >= rule.before))
    ]


def kind_for(architecture: Architecture, package: Version, suffix: str) -> ModelKind:
    """The kind of `.onnx` or `.nn` file that this package loads. Raises if there is none."""
    if suffix.lower() not in (ONNX, NN):
        raise ExportError(f"A model's name must end in {ONNX} or {NN}, not {suffix!r}.")
    kind = _closest_kind(architecture, package, suffix.lower())
    if reasons := refusals(kind, package):
        raise ExportError(f"Package {_dotted(package)} cannot use this policy as a {kind.suffix} file: {reasons[0]}.")
    return kind


def kinds_for(architecture: Architecture, package: Version) -> list[ModelKind]:
    """What training writes: always ONNX, which outlives an upgrade of the game, and `.nn` too before 2.0."""
    if _is_hybrid(architecture) and package < _SPLIT_NAMES:
        raise ExportError(
            f"Package {_dotted(package)} cannot run a policy with both continuous and discrete actions. "
            "Upgrade the game to package 1.7 or later."
        )
    suffixes = [ONNX, NN] if package < _VERSION_3 else [ONNX]
    kinds = [_closest_kind(architecture, package, suffix) for suffix in suffixes]
    return [kind for kind in kinds if not _FITS_NN.concerns(kind)]


def version_2(architecture: Architecture, kind: ModelKind) -> ModelKind:
    """The same model under the older contract."""
    return kind._replace(version=2, split_names=_is_hybrid(architecture))


def _closest_kind(architecture: Architecture, package: Version, suffix: str) -> ModelKind:
    has_memory = architecture.actor.memory_size > 0
    version = 3 if suffix == ONNX and (has_memory or package >= _VERSION_3) else 2
    split_names = version == 3 or _is_hybrid(architecture)
    has_entities = any(sensor.kind == SensorKind.ENTITIES for sensor in architecture.spec.sensors)
    return ModelKind(
        suffix,
        version,
        split_names,
        has_branches=bool(architecture.spec.actions.branches),
        has_memory=has_memory,
        has_entities=has_entities,
        reorders_entities=has_entities and package < SENTIS,
        has_hypernetwork=architecture.actor.hypernetwork,
    )


def _is_hybrid(architecture: Architecture) -> bool:
    actions = architecture.spec.actions
    return bool(actions.continuous and actions.branches)


def _dotted(package: Version) -> str:
    return ".".join(map(str, package))
