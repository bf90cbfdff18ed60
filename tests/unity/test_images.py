"""The quick PNG decoder, against what went into the file."""

import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tf_trainers.unity.images import decode_planes


def png(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


def gamma():
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", (100_000).to_bytes(4))
    return info


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (64, 84), (300, 301)])
@pytest.mark.parametrize(
    "options",
    [{}, {"compress_level": 0}, {"transparency": (128, 128, 128)}, {"pnginfo": gamma()}],
    ids=["plain", "stored", "transparent color", "gamma"],
)
def test_a_png_gives_exactly_its_three_planes(size, options):
    slopes = np.random.default_rng(0).integers(-3, 4, (*size, 3))
    pixels = (128 + slopes.cumsum(axis=0) + slopes.cumsum(axis=1)).astype(np.uint8)  # Smooth, so rows get filters.
    np.testing.assert_array_equal(decode_planes(png(pixels, **options)), pixels, strict=True)


def test_a_png_whose_pixels_are_damaged_is_refused():
    data = png(np.zeros((8, 8, 3), np.uint8))
    start = data.index(b"IDAT") + 4
    with pytest.raises(ValueError, match="PNG file is damaged"):
        decode_planes(data[:start] + b"\xff" * 8 + data[start + 8 :])
