"""Stands for `tf.compat.v1`. Importing it turns eager execution off, which such scripts rely on."""

from typing import Any

from tf_trainers.graph.tensorflow import v1 as tf

tf.disable_eager_execution()


def set_warnings_enabled(is_enabled: bool) -> None:
    tf.logging.set_verbosity(tf.logging.WARN if is_enabled else tf.logging.ERROR)


def generate_session_config() -> Any:
    return tf.ConfigProto(allow_soft_placement=True, gpu_options=tf.GPUOptions(allow_growth=True))


def __getattr__(name: str) -> Any:
    if name == "__path__":  # This is no package, whatever it stands for.
        raise AttributeError(name)
    return getattr(tf, name)
