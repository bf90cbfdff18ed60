"""An .onnx or .nn file, and the Unity packages that can use it."""

from itertools import groupby
from pathlib import Path

from tf_trainers.inspection.facts import Facts
from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.faults import PACKAGES, judge
from tf_trainers.saving.export.model_file import OLD_CONVERTER, ModelFile, action_sizes, read_model
from tf_trainers.specs import parse_version


def describe_model(path: Path) -> Facts:
    model = read_model(path)
    continuous, discrete = action_sizes(model.constants)
    observed = (tensors.VECTOR, tensors.CAMERA, "obs_")
    # Version 2 declares only the sum of its branches.
    branches = {"discrete_branches": list(discrete)} if model.kind.version == 3 else {"discrete_choices": sum(discrete)}
    return {
        "kind": "model",
        "era": _era(model),
        "format": f"ONNX, opset {model.opset}" if model.opset else "Barracuda's .nn",
        "version_number": model.kind.version,
        "observations": {name: list(shape) for name, shape in model.inputs.items() if name.startswith(observed)},
        "other_inputs": [name for name in model.inputs if not name.startswith(observed)],
        "continuous_actions": sum(continuous),
        **branches,
        "memory_size": model.number(tensors.MEMORY_SIZE),
        "deterministic_outputs": any(name.startswith(tensors.DETERMINISTIC) for name in model.outputs),
        "unity_packages": _verdicts(model),
    }


def _era(model: ModelFile) -> str | None:
    if "trainer_minor_version" in model.constants:
        parts = (model.number(f"trainer_{part}_version") for part in ("major", "minor", "patch"))
        return f"ML-Agents {'.'.join(map(str, parts))}, TensorFlow"
    if model.producer.startswith(OLD_CONVERTER):
        return "ML-Agents 0.15 to 0.16, TensorFlow"
    if model.producer.startswith("pytorch"):
        return f"ML-Agents {'0.26 or later' if model.kind.version == 3 else '0.20 to 0.25'}, {model.producer}"
    return model.producer or "ML-Agents 0.7 to 0.16, or tf-trainers"  # A .nn file does not name its writer.


def _verdicts(model: ModelFile) -> list[Facts]:
    verdicts = []
    for verdict, group in groupby(PACKAGES, lambda package: judge(model, parse_version(package))):
        releases = list(group)
        verdicts.append({"first": releases[0], "last": releases[-1], "works": not verdict.faults, **verdict._asdict()})
    return verdicts
