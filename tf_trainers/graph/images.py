"""The convolutions of the five image encoders."""

import math
from collections.abc import Callable

from tf_trainers.errors import ConfigError
from tf_trainers.graph.layers import Weights, convolution, elu, swish
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.settings import EncoderType

# Per layer: filters, size, stride.
_PLAIN_STACKS = {
    EncoderType.SIMPLE: [(16, 8, 4), (32, 4, 2)],
    EncoderType.NATURE_CNN: [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    EncoderType.MATCH3: [(35, 3, 1), (144, 3, 1)],
    EncoderType.FULLY_CONNECTED: [],
}
_RESNET_STAGES = [16, 32, 32]  # Filters. Each stage shrinks an image as a window of 3 with a stride of 2 does.
_SMALLEST_SIDE = {
    EncoderType.NATURE_CNN: 36,
    EncoderType.SIMPLE: 20,
    EncoderType.RESNET: 15,
    EncoderType.MATCH3: 5,
    EncoderType.FULLY_CONNECTED: 1,
}


def image_features(weights: Weights, image: Tensor, encoder: EncoderType, as_torch: bool = False) -> Tensor:
    """[N, H, W, C] pixels, as bytes or from 0 to 1, to a feature map that is not yet flattened."""
    _check_size(image.shape[1], image.shape[2], encoder)
    if image.dtype == tf.uint8 and encoder == EncoderType.FULLY_CONNECTED:  # A convolution takes bytes as they are.
        image = tf.cast(image, tf.float32) * (1 / 255)
    if encoder == EncoderType.RESNET:
        return _resnet(weights, image, as_torch)
    activation = _leaky_relu if as_torch else elu
    for number, layer in enumerate(_PLAIN_STACKS[encoder], 1):
        image = activation(convolution(weights / f"conv_{number}", image, *layer))
    return image


def torch_dense_activation(encoder: EncoderType) -> Callable[[Tensor], Tensor]:
    """Of the dense layer that ends a camera's encoder in the PyTorch trainer."""
    return tf.nn.relu if encoder == EncoderType.RESNET else _leaky_relu


def feature_count(shape: tuple[int, ...], encoder: EncoderType) -> int:
    """How many numbers `image_features` makes of one image."""
    *sides, channels = shape
    if encoder == EncoderType.RESNET:
        return math.prod(_after(side, [(3, 2)] * len(_RESNET_STAGES)) for side in sides) * _RESNET_STAGES[-1]
    stack = _PLAIN_STACKS[encoder]
    return math.prod(_after(side, [layer[1:] for layer in stack]) for side in sides) * (
        stack[-1][0] if stack else channels
    )


def _after(side: int, windows: list[tuple[int, ...]]) -> int:
    for size, stride in windows:
        side = (side - size) // stride + 1
    return side


def _leaky_relu(x: Tensor) -> Tensor:
    return tf.maximum(x * 0.01, x)


def _resnet(weights: Weights, image: Tensor, as_torch: bool) -> Tensor:
    """IMPALA's network (Espeholt et al. 2018, figure 3)."""
    activation, padding, pool_padding = (swish, "SAME", "VALID") if as_torch else (tf.nn.relu, "VALID", "SAME")
    for stage, filters in enumerate(_RESNET_STAGES):
        image = convolution(weights / f"layer{stage}conv_1", image, filters, 3, padding=padding)
        image = tf.nn.max_pool2d(image, 3, 2, pool_padding)
        for block in range(2):
            change = image
            for half in (1, 2):
                scope = weights / f"layer{stage}_{block}_conv{half}"
                change = convolution(scope, activation(change), filters, 3, padding="SAME")
            image += change
    return activation(image)


def _check_size(height: int, width: int, encoder: EncoderType) -> None:
    if min(height, width) < _SMALLEST_SIDE[encoder]:
        fitting = ", ".join(kind.value for kind, side in _SMALLEST_SIDE.items() if side <= min(height, width))
        raise ConfigError(
            f"An image of {width}x{height} is too small for vis_encode_type {encoder.value}, which needs "
            f"{_SMALLEST_SIDE[encoder]} pixels a side. Enlarge the sensor, or choose one of: {fitting}."
        )
