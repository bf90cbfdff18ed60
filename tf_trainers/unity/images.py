"""Compressed camera frames: one JPEG, or one or more PNG files back to back. Damage raises ValueError."""

import io
import struct
from collections.abc import Sequence
from typing import NamedTuple

import imagecodecs
import numpy as np

from tf_trainers.unity import limits

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_HEADER = struct.Struct(">II5s")
_PLAIN_RGB = b"\x08\x02\0\0\0"  # 8 bits, RGB, not interlaced: what Unity's own sensors write.
_CHUNK = struct.Struct(">I4s")


class _Png(NamedTuple):
    file: bytes
    size: tuple[int, int]  # (width, height)
    is_plain_rgb: bool


def decode_planes(data: bytes) -> np.ndarray:
    """[H, W, planes] uint8: the color planes of the first file, then those of the second, and so on."""
    if not data.startswith(_PNG_START):
        return _decode_file(data)
    files = _split_pngs(data)
    if len(files) == 1:
        return _decode_png(files[0])
    width, height = files[-1].size
    if len(files) > limits.IMAGE_PLANES or 3 * len(files) * width * height > limits.DECODED_BYTES:
        raise ValueError(f"{len(files)} images of {width}x{height} in one observation are past the limit")
    if any(sorted(file.size) != sorted((width, height)) for file in files):
        raise ValueError("the images of one observation differ in size")
    # A stacked grid sensor pads with black frames of its declared size, which has height and width swapped.
    return np.concatenate([_decode_png(file).reshape(height, width, -1) for file in files], axis=2)


def averages_planes(channels: int, mapping: Sequence[int]) -> bool:
    """Whether some channel is the mean of several planes, and so no longer fits in a byte."""
    return sum(channel >= 0 for channel in mapping) > channels if mapping else channels == 1


def to_channels(planes: np.ndarray, channels: int, mapping: Sequence[int]) -> np.ndarray:
    """[H, W, channels]: float32 of 0 to 1 if planes are averaged, otherwise uint8.

    `mapping` gives each plane's channel, or -1 for a plane that is only padding.
    """
    if not mapping:
        if channels == 1:
            return _mean(planes, range(min(3, planes.shape[2])))[..., None]
        if planes.shape[2] < channels:
            raise ValueError(f"the image has {planes.shape[2]} planes for {channels} channels")
        return planes[..., :channels]
    missing = len(mapping) - planes.shape[2]
    if missing > 0:  # A stacked sensor sends too few black planes for the frames that it has not yet seen.
        planes = np.pad(planes, ((0, 0), (0, 0), (missing, 0)))
    if averages_planes(channels, mapping):
        sources = ([plane for plane, to in enumerate(mapping) if to == channel] for channel in range(channels))
        return np.stack([_mean(planes, source) for source in sources], axis=2)
    order = [mapping.index(channel) for channel in range(channels)]
    return planes[..., :channels] if order == list(range(channels)) else planes[..., order]


def _mean(planes: np.ndarray, chosen: Sequence[int]) -> np.ndarray:
    # Adding whole planes is several times faster than `mean` over a short last axis.
    total = planes[..., chosen[0]].astype(np.float32)
    for plane in chosen[1:]:
        total += planes[..., plane]
    total /= 255 * len(chosen)
    return total


def _split_pngs(data: bytes) -> list[_Png]:
    """Walks the chunks, since compressed pixels may hold the bytes of a signature by chance."""
    files, at = [], 0
    try:
        while data.startswith(_PNG_START, at):
            start, kind = at, b""
            width, height, layout = _PNG_HEADER.unpack_from(data, at + len(_PNG_START))
            _check_size(width, height)
            at += 8
            while kind != b"IEND":
                length, kind = _CHUNK.unpack_from(data, at)
                at += length + 12
            files.append(_Png(data[start:at], (width, height), layout == _PLAIN_RGB))
    except struct.error:
        raise ValueError("a PNG file is cut short") from None
    return files


def _decode_png(png: _Png) -> np.ndarray:
    if not png.is_plain_rgb:
        return _decode_file(png.file)
    try:  # In a third to a half of Pillow's time. A color that is marked as transparent would add a plane.
        return imagecodecs.spng_decode(png.file)[..., :3]
    except imagecodecs.SpngError as error:
        raise ValueError(f"a PNG file is damaged ({error})") from error


def _decode_file(data: bytes) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
            _check_size(*image.size)
            return np.atleast_3d(np.asarray(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB")))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("the image is not a whole PNG or JPEG file") from error


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= limits.IMAGE_PIXELS:
        raise ValueError(f"an image of {width}x{height} is outside the limit of 1 to {limits.IMAGE_PIXELS:,} pixels")
