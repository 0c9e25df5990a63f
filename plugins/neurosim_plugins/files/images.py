"""Reading image files as grey levels from 0 to 255, whatever their bit depth."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurosim import Array, InputError, Shape, describe_shape, resize_image

SUFFIXES = {
    ".bmp",
    ".gif",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]
MAX_PIXELS = 64_000_000


def _grey(path: Path) -> tuple[Array, bool]:
    """Return the grey levels, and whether the file holds floats, which have no fixed range."""
    from PIL import Image, ImageOps

    with Image.open(path, formats=_FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if image.format in ("GIF", "TIFF") and getattr(image, "n_frames", 1) > 1:
            raise ValueError("it holds several pictures; save each as a file of its own")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            return np.asarray(image), True
        if image.mode.startswith("I"):
            levels = np.asarray(image)
            if levels.min() < 0 or levels.max() > 65535:
                raise ValueError("its integers are outside the range of 16 bits")
            return levels / 257, False
        if image.mode == "L" and not image.has_transparency_data:
            return np.asarray(image), False
        red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), 2, 0)
        # Luma as in ITU-R BT.601, over black. Whole numbers keep a grey pixel's exact level.
        return (299 * red + 587 * green + 114 * blue) * alpha / 255_000, False


def _read(path: Path) -> tuple[Array, bool]:
    from PIL import Image, UnidentifiedImageError

    try:
        levels, is_float = _grey(path)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a whole PNG, JPEG, PGM, TIFF, BMP, GIF or WebP image."
        ) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot read the image {path}: {error}.") from None
    if is_float and np.isnan(levels).any():
        row, column = np.argwhere(np.isnan(levels))[0]
        raise InputError(f"{path} holds nan in row {row}, column {column}.")
    if is_float and not (levels.min() >= 0 and levels.max() <= 255):
        raise InputError(f"{path} holds floats outside 0 to 255. An .npy file keeps any values.")
    return levels, is_float


def read_images(paths: Sequence[Path], size: Shape | None) -> Array:
    images = np.empty(0)
    brightest: dict[int, float] = {}
    with warnings.catch_warnings():
        # Pillow warns of odd metadata, and of sizes that are checked here.
        warnings.simplefilter("ignore")
        for index, path in enumerate(paths):
            levels, is_float = _read(path)
            if is_float:
                brightest[index] = float(levels.max())
            levels = resize_image(levels, size or levels.shape)
            if index == 0:
                images = np.empty((len(paths), *levels.shape))
            if levels.shape != images.shape[1:]:
                raise InputError(
                    f"{path} is {describe_shape(levels.shape)}, but {paths[0].name} is "
                    f'{describe_shape(images.shape[1:])}. Give the data a "resize".'
                )
            images[index] = levels
    # One decision for the set, so that a dark image is not taken for one that runs from 0 to 1.
    if brightest and max(brightest.values()) <= 1:
        images[list(brightest)] *= 255
    return images
