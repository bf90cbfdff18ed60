"""The convolutions of the five image encoders."""

import math

from tf_trainers.errors import ConfigError
from tf_trainers.graph.layers import Weights, convolution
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


def image_features(weights: Weights, image: Tensor, encoder: EncoderType) -> Tensor:
    """[N, H, W, C] pixels, as bytes or from 0 to 1, to a feature map that is not yet flattened."""
    _check_size(image.shape[1], image.shape[2], encoder)
    if image.dtype == tf.uint8:
        image = tf.cast(image, tf.float32) * (1 / 255)
    if encoder == EncoderType.RESNET:
        return _resnet(weights, image)
    for number, layer in enumerate(_PLAIN_STACKS[encoder], 1):
        image = tf.nn.elu(convolution(weights / f"conv_{number}", image, *layer))
    return image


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


def _resnet(weights: Weights, image: Tensor) -> Tensor:
    """IMPALA's network (Espeholt et al. 2018, figure 3)."""
    for stage, filters in enumerate(_RESNET_STAGES):
        image = tf.nn.max_pool2d(convolution(weights / f"layer{stage}conv_1", image, filters, 3), 3, 2, "SAME")
        for block in range(2):
            change = image
            for half in (1, 2):
                scope = weights / f"layer{stage}_{block}_conv{half}"
                change = convolution(scope, tf.nn.relu(change), filters, 3, padding="SAME")
            image += change
    return tf.nn.relu(image)


def _check_size(height: int, width: int, encoder: EncoderType) -> None:
    if min(height, width) < _SMALLEST_SIDE[encoder]:
        fitting = ", ".join(kind.value for kind, side in _SMALLEST_SIDE.items() if side <= min(height, width))
        raise ConfigError(
            f"An image of {width}x{height} is too small for vis_encode_type {encoder.value}, which needs "
            f"{_SMALLEST_SIDE[encoder]} pixels a side. Enlarge the sensor, or choose one of: {fitting}."
        )
