"""The original's graph builders have no counterpart, since networks here are not built of `tf.layers`."""

from typing import Any, NamedTuple

from mlagents.trainers.moved import other_names

__getattr__ = other_names(__name__)


class Tensor3DShape(NamedTuple):
    height: int
    width: int
    num_channels: int


class _Unavailable(type):
    def __getattr__(cls, name: str) -> Any:
        raise AttributeError(
            f"ModelUtils.{name} has no counterpart in tf-trainers. Choose the networks with network_settings, "
            "or build on tf_trainers.graph."
        )


class ModelUtils(metaclass=_Unavailable):
    """It imports, so that a script which never uses it runs."""
