"""Imports TensorFlow without its start-up chatter. Every module takes `tf` from here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    # The libraries print while they load, before any log level applies.
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
    import tensorflow as tf
else:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with _native_stderr_muted():
        import tensorflow as tf
    tf.get_logger().setLevel("ERROR")

v1 = tf.compat.v1
Tensor = Any  # TensorFlow ships no type information.

__all__ = ["Tensor", "tf", "v1"]
