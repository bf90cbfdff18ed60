"""Tiny ONNX files in the form of the original's TensorFlow exports."""

import numpy as np
import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from onnx.numpy_helper import from_array


def old_model(path, inputs, nodes, weights=(), memory=0, continuous=False, producer="tf2onnx", opset=9):
    """It has 2 actions or choices. `nodes` are (operation, inputs, output, attributes), and all names get `:0`."""
    constants = {
        "version_number": 2,
        "memory_size": memory,
        "is_continuous_control": continuous,
        "action_output_shape": 2,
    }
    fixed = {name: np.array(value, np.int32) for name, value in constants.items()} | dict(weights)
    whole_numbers = {"prev_action", "sequence_length", *constants}

    def declared(name, shape=None):
        kind = onnx.TensorProto.INT32 if name in whole_numbers else onnx.TensorProto.FLOAT
        return make_tensor_value_info(f"{name}:0", kind, shape and ["batch", *shape])

    graph = make_graph(
        [make_node(op, [f"{name}:0" for name in read], [f"{out}:0"], **more) for op, read, out, more in nodes],
        "old",
        [declared(*item) for item in inputs.items()],
        [declared(name) for name in ("action", *["recurrent_out"] * bool(memory), *constants)],
        [from_array(value, f"{name}:0") for name, value in fixed.items()],
    )
    onnx.save(make_model(graph, producer_name=producer, ir_version=4, opset_imports=[make_opsetid("", opset)]), path)
    return path


def old_camera_model(path, number=0, size=(2, 3)):
    """Its two logits are the brightness of the red and of the green channel."""
    name = f"visual_observation_{number}"
    nodes = [
        ("Transpose", [name], "image", {"perm": [0, 3, 1, 2]}),
        ("Conv", ["image", "kernel"], "sums", {}),
        ("Flatten", ["sums"], "action", {}),
    ]
    kernel = np.eye(2, 3, dtype=np.float32)[:, :, None, None] * np.ones(size, np.float32)
    return old_model(path, {name: (*size, 3)}, nodes, {"kernel": kernel})


def old_noisy_model(path, **changes):
    nodes = [
        ("RandomNormalLike", ["vector_observation"], "noise", {}),
        ("Add", ["vector_observation", "noise"], "action", {}),
    ]
    return old_model(path, {"vector_observation": (2,)}, nodes, continuous=True, **changes)
