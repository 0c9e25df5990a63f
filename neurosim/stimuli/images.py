"""Image files as grey levels from 0 to 255, whatever their depth, and resizing."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.errors import InputError, describe_shape
from neurosim.resources.memory import reserve
from neurosim.resources.threads import cores, thread_pool
from neurosim.stimuli.decoding import MAX_PIXELS, Decoded, decode

# ITU-R BT.601, in thousandths: whole numbers keep a grey pixel's exact level.
_LUMA = np.array([299, 587, 114], np.float32)
# Smaller pictures spend their time in Python, where threads only hinder each other.
_PIXELS_FOR_THREADS = 10_000
_FILES_IN_A_JOB = 8


def resize_image(image: Array, size: Shape) -> Array:
    """Resize a picture, a signal or a volume linearly, with smoothing where it shrinks."""
    if image.shape == size:
        return image
    if image.ndim != len(size):
        raise InputError(
            f"cannot resize stimuli of shape {describe_shape(image.shape)} to "
            f"{describe_shape(size)}, which has another number of axes. To keep their shape: "
            "--set data.resize=null."
        )
    if image.ndim != 2:
        from skimage.transform import resize

        return np.asarray(resize(np.asarray(image, float), size, order=1, mode="edge"))
    from PIL import Image

    picture = Image.fromarray(np.asarray(image, np.float32))
    return np.asarray(picture.resize((size[1], size[0]), Image.Resampling.BILINEAR))


def _room_for(count: int, shape: Shape) -> Array:
    what = f"{count:,} stimuli of {describe_shape(shape)}"
    reserve(8 * count * math.prod(shape), what, 'Give the data a smaller "resize".')
    return np.empty((count, *shape))


def resize_images(images: Array, size: Shape) -> Array:
    """Resize each of the stimuli along the first axis."""
    resized = _room_for(len(images), size)
    for index, image in enumerate(images):
        resized[index] = resize_image(image, size)
    return resized


def _grey(image: Decoded) -> Array:
    """Return luma over black: from 0 to 255 or, for floats, on their own scale."""
    samples, white = image.samples, image.white
    levels = samples[..., 0]
    if samples.shape[2] >= 3:
        weights = _LUMA if white == 255 else _LUMA.astype(float)
        levels = np.divide(samples[..., :3] @ weights, 1000, dtype=float)
    if samples.shape[2] in (2, 4):
        levels = levels * (samples[..., -1] / (white or 1))
    return levels if white in (None, 255) else levels / (white / 255)


def _brightest(levels: Array, path: Path) -> float:
    """Check a picture of floats, and return its highest level."""
    if np.isnan(levels).any():
        row, column = np.argwhere(np.isnan(levels))[0]
        raise InputError(f"{path} holds nan in row {row}, column {column}.")
    if levels.min() < 0 or levels.max() > 255:
        raise InputError(f"{path} holds floats outside 0 to 255. An .npy file keeps any values.")
    return float(levels.max())


def _white_of_floats(brightest: dict[Path, float]) -> int:
    """Decide once for the set, so that a dark picture is not taken for one from 0 to 1."""
    path = max(brightest, key=brightest.__getitem__)
    if 1 < brightest[path] < 2:
        raise InputError(
            f"{path} holds floats up to {brightest[path]:.9g}, where white should be 1 or 255. "
            "Clip them, or save an .npy file, which keeps any values."
        )
    return 1 if brightest[path] <= 1 else 255


def read_images(paths: Sequence[Path], size: Shape | None = None) -> Array:
    """Read image files as (files, rows, columns). Without a `size`, all must have the same."""
    brightest: dict[Path, float] = {}

    def read(path: Path) -> Array:
        levels = _grey(image := decode(path))
        if image.white is None:
            brightest[path] = _brightest(levels, path)
        return levels

    def fill(indices: range) -> None:
        for index in indices:
            levels = read(paths[index]) if index else first
            if not size and levels.shape != first.shape:
                raise InputError(
                    f"{paths[index]} is {describe_shape(levels.shape)}, but {paths[0].name} is "
                    f'{describe_shape(first.shape)}. Give the data a "resize".'
                )
            images[index] = resize_image(levels, size or first.shape)

    with warnings.catch_warnings():
        # Pillow warns of odd metadata, and of sizes that are checked here.
        warnings.simplefilter("ignore")
        first, everything = read(paths[0]), range(len(paths))
        images = _room_for(len(paths), size or first.shape)
        if first.size < _PIXELS_FOR_THREADS or len(paths) <= _FILES_IN_A_JOB:
            fill(everything)
        else:
            jobs = [everything[i : i + _FILES_IN_A_JOB] for i in everything[::_FILES_IN_A_JOB]]
            # Together the threads hold no more pixels than one picture may have.
            with thread_pool(min(cores(), MAX_PIXELS // first.size)) as pool:
                list(pool.map(fill, jobs))
    if brightest:
        scale = 255 / _white_of_floats(brightest)
        images *= np.array([scale if path in brightest else 1 for path in paths])[:, None, None]
    return images
