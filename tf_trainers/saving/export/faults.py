"""Which releases of Unity's package can use a given model file, and why the others cannot."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tf_trainers.saving.export import tensors
from tf_trainers.saving.export.kinds import NN, ONNX, SENTIS, ModelKind, refusals
from tf_trainers.saving.export.model_file import OLD_CONVERTER, ModelFile, camera_numbers
from tf_trainers.specs import Version

# The first and the last of each stretch of releases that may treat a model differently from its neighbours.
PACKAGES = [
    *("0.7", "0.13", "0.14", "0.15", "1.0.0", "1.0.1", "1.0.2", "1.0.8", "1.1", "1.2", "1.6", "1.7", "1.8", "1.9"),
    *("2.0", "2.1", "2.2", "2.3", "3.0", "4.0"),
]

_FILLED = {
    *(tensors.VECTOR, tensors.MASKS, tensors.EPSILON, tensors.MEMORY_IN, tensors.PREVIOUS_ACTION),
    *(tensors.SEQUENCE_LENGTH, tensors.BATCH_SIZE),
}
_SIZE_OF_OUTPUT = {
    tensors.ACTION: (tensors.IS_CONTINUOUS, tensors.ACTION_SIZE),
    tensors.CONTINUOUS: (tensors.CONTINUOUS_SIZE,),
    tensors.DISCRETE: (tensors.DISCRETE_SIZES,),
}


class Verdict(NamedTuple):
    faults: list[str]  # Each stops the model, or gives wrong actions.
    cautions: list[str]


def judge(model: ModelFile, package: Version) -> Verdict:
    kind, cautions = model.kind, []
    if kind.suffix == ONNX and kind.version == 2 and "LSTM" in model.operations and package < (2, 0, 0):
        kind = kind._replace(has_memory=False)
        cautions.append("whether an LSTM node imports depends on the graph around it, so try it in the editor")
    if "ReduceSum" in model.operations and ((0, 14, 0) <= package < (1, 0, 2) or package[:2] == (1, 1)):
        cautions.append("Barracuda up to 0.7 computes wrong log-probabilities from its ReduceSum for several agents")
    faults = refusals(kind, package)[:1]
    # A package that reads not even the plainest such file never gets as far as this one's contents.
    if not refusals(ModelKind(kind.suffix, kind.version, False, False, False), package):
        faults += [*_contract_faults(model, package), *_import_faults(model, package)]
    return Verdict(faults, [] if faults else cautions)


def _contract_faults(model: ModelFile, package: Version) -> Iterator[str]:
    """Where the file and the package's C# disagree about tensors."""
    kind = model.kind
    sizes = [name for output, names in _SIZE_OF_OUTPUT.items() if output in model.outputs for name in names]
    if missing := [name for name in (tensors.VERSION, tensors.MEMORY_SIZE, *sizes) if name not in model.constants]:
        yield f"it lacks the constants {', '.join(missing)}"
    elif kind.version not in (2, 3):
        yield f"its {tensors.VERSION} is {kind.version}, and only 2 and 3 exist"

    numbered = rf"({tensors.CAMERA}|obs_)\d+" if package >= (1, 8, 0) else rf"{tensors.CAMERA}\d+"
    if unfilled := [name for name in model.inputs if name not in _FILLED and not re.fullmatch(numbered, name)]:
        yield f"C# has nothing to fill its inputs {', '.join(unfilled)} with"
    if (cameras := camera_numbers(model)) != list(range(len(cameras))):
        yield "its cameras are numbered among all sensors, not from 0, so it throws at the first decision"
    if tensors.PREVIOUS_ACTION in model.inputs and package >= SENTIS:
        yield f"{tensors.PREVIOUS_ACTION} cannot be filled from package 3.0 on"

    if kind.has_memory and kind.suffix == NN and not model.carries_memory:
        yield "its table of memories lacks the _c and _h entries, so its memory stays at zero"
    if kind.has_memory and kind.version == 3 and len(model.inputs.get(tensors.MEMORY_IN, ())) != 2:
        yield f"{tensors.MEMORY_IN} is not shaped [batch, 1, size], which gives wrong actions"


def _import_faults(model: ModelFile, package: Version) -> Iterator[str]:
    if model.suffix != ONNX:
        return
    if "Scan" in model.operations:
        yield "it holds a Scan node, which no release imports"
    yield from _sentis_faults(model) if package >= SENTIS else _barracuda_faults(model, package)


def _sentis_faults(model: ModelFile) -> Iterator[str]:
    constants = {name: value for name, value in model.constants.items() if name in tensors.CONSTANT_TYPES}
    if {tensors.CONTINUOUS, tensors.DISCRETE} & {*model.outputs}:  # Then the old names are never read.
        constants = {name: value for name, value in constants.items() if name not in _SIZE_OF_OUTPUT[tensors.ACTION]}
    if mistyped := sorted(name for name in constants if constants[name].dtype.kind != tensors.CONSTANT_TYPES[name]):
        yield f"Sentis throws InvalidCastException at the type of {', '.join(mistyped)}"
    if model.kind.version == 3 and any(value.ndim == 0 for value in constants.values()):
        yield "its constants have rank 0, which breaks Sentis' loading of weights"
    if model.channels_last:
        yield "its images have their channels last, which gives wrong actions from package 3.0 on"
    if model.has_shared_seed:
        yield "its branches are drawn with one seed, so Sentis moves them together"


def _barracuda_faults(model: ModelFile, package: Version) -> Iterator[str]:
    is_old_producer = model.producer.partition(" ")[0] == OLD_CONVERTER
    if model.has_tensorflow_names and not is_old_producer:
        yield f"its names end in :0, which Barracuda drops only from a file whose producer is {OLD_CONVERTER}"
    if is_old_producer and model.kind.has_memory and model.kind.version == 3:
        yield f"the producer {OLD_CONVERTER} selects Barracuda's old importer, which fails on memory"
    if model.has_shaped_noise:
        yield "Barracuda fails on its Gaussian noise, or gives the actions no spread"
    is_oblong = any(len(shape) == 3 and shape[0] != shape[1] for shape in model.inputs.values())
    if model.channels_last and is_oblong and package < (1, 7, 0):
        yield "images that have their channels last and are not square give wrong actions before package 1.7"

    unknown = {"Loop", "If"} | (
        {"ArgMax", "Split", "Where", "Tile", "ConstantOfShape"} if package < (1, 7, 0) else set()
    )
    if found := sorted(unknown & model.operations):
        yield f"its Barracuda has no {', '.join(found)} node"
    for operation, opset, mended in (
        ("Slice", 10, (1, 7, 0)),
        ("Unsqueeze", 13, (2, 2, 0)),
        ("ReduceSum", 13, (2, 3, 0)),
    ):
        if operation in model.operations and model.opset >= opset and package < mended:
            yield f"its Barracuda misreads {operation} from opset {opset} on"
