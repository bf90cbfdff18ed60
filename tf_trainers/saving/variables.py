"""TensorFlow's own checkpoint files, to and from arrays by name."""

import errno
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from tf_trainers.errors import ResourceError, read_failure
from tf_trainers.file_names import VARIABLES
from tf_trainers.graph.devices import CPU, reason_of
from tf_trainers.graph.session import Session
from tf_trainers.graph.tensorflow import tf, v1


def write_variables(prefix: Path, variables: Mapping[str, np.ndarray]) -> None:
    """Writes the bytes that `tf.train.Saver` would, with its own operation. Raises OSError.

    A Saver would add to the graph that trains, and that alone takes longer than all the rest of a checkpoint.
    """
    names = sorted(variables)
    with closing(Session(device=CPU, optimized=False)) as session:
        with session.building():
            # Any tensor can be fed, and one operation with many outputs is far quicker to make than many placeholders.
            inputs = {dtype: v1.placeholder(dtype) for dtype in {value.dtype for value in variables.values()}}
            feeds = tf.raw_ops.IdentityN(input=[inputs[variables[name].dtype] for name in names])
            whole = [""] * len(names)
            save = tf.raw_ops.SaveV2(prefix=str(prefix), tensor_names=names, shape_and_slices=whole, tensors=feeds)
        try:
            session.make_call(feeds, [], [save])(*(variables[name] for name in names))
        except tf.errors.OpError as error:
            raise OSError(reason_of(error)) from error


def read_variables(prefix: Path) -> dict[str, np.ndarray]:
    """Every variable of a TensorFlow checkpoint, each checked against its stored checksum."""
    # TensorFlow reads a path as a pattern, so it would not find one with brackets. It gets a plain copy.
    with tempfile.TemporaryDirectory() as folder:
        try:
            for suffix in VARIABLES:
                shutil.copyfile(f"{prefix}{suffix}", Path(folder, f"copy{suffix}"))
            reader = tf.train.load_checkpoint(str(Path(folder, "copy")))
            variables = {name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()}
            del reader  # Windows cannot remove the copy while it is open.
        except (OSError, RuntimeError, ValueError, IndexError, tf.errors.OpError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):  # No fault of the checkpoint.
                raise ResourceError(f"Cannot open {prefix}: the disk of {Path(folder).parent} is full.") from error
            damage = f"The checkpoint {prefix} is damaged or incomplete ({reason_of(error)})."
            raise read_failure(error, damage) from error
    return variables
