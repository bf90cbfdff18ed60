"""The names by which Unity's C# finds a model's inputs and outputs."""

from typing import NamedTuple

from tf_trainers.specs import BehaviorSpec, SensorKind

MASKS = "action_masks"
EPSILON = "epsilon"
PREVIOUS_ACTION = "prev_action"  # In `.nn` files only. Package 3 cannot fill it, so ONNX files keep it in memory.
SEQUENCE_LENGTH, BATCH_SIZE = "sequence_length", "batch_size"  # Only the original's files have them.
VECTOR, CAMERA = "vector_observation", "visual_observation_"  # Version 2's inputs. A camera's ends in its number.
MEMORY_IN, MEMORY_OUT = "recurrent_in", "recurrent_out"
OLD_MEMORY_IN = "memories"  # In the PyTorch exports of 0.22 to 0.24, which no C# fills.
MEMORY_HALVES = ("_c", "_h")  # A `.nn` file carries the LSTM's cell and output apart, under these suffixes.

ACTION = "action"
CONTINUOUS, DISCRETE = "continuous_actions", "discrete_actions"
DETERMINISTIC = "deterministic_"  # A prefix for the two above.

VERSION, MEMORY_SIZE = "version_number", "memory_size"
IS_CONTINUOUS, ACTION_SIZE = "is_continuous_control", "action_output_shape"
CONTINUOUS_SIZE, DISCRETE_SIZES = "continuous_action_output_shape", "discrete_action_output_shape"
# The one kind of number, as NumPy's letter, that Sentis reads each constant as.
CONSTANT_TYPES = dict.fromkeys((VERSION, MEMORY_SIZE, CONTINUOUS_SIZE, DISCRETE_SIZES), "f")
CONSTANT_TYPES |= dict.fromkeys((IS_CONTINUOUS, ACTION_SIZE), "i")


class ObservationInput(NamedTuple):
    name: str
    sensors: list[int]  # The sensors that fill it, end to end.
    shape: tuple[int, ...]  # Without the batch. An image's channels come last, as in training.


def observation_inputs(spec: BehaviorSpec, version: int) -> list[ObservationInput]:
    """The inputs that carry observations. A sensor of size 0 needs none."""
    sensors = {number: sensor for number, sensor in enumerate(spec.sensors) if all(sensor.shape)}
    inputs = {number: ObservationInput(f"obs_{number}", [number], sensor.shape) for number, sensor in sensors.items()}
    if version == 3:
        return list(inputs.values())
    images, vectors = (
        [number for number, sensor in sensors.items() if sensor.kind == kind]
        for kind in (SensorKind.IMAGE, SensorKind.VECTOR)
    )
    for camera, number in enumerate(images):
        inputs[number] = inputs[number]._replace(name=f"{CAMERA}{camera}")
    if vectors:
        size = sum(inputs.pop(number).shape[0] for number in vectors)
        inputs[vectors[0]] = ObservationInput(VECTOR, vectors, (size,))
    return list(inputs.values())
