"""Stimuli, with their labels, maps and landmarks, from a file of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from neurosim import Array, InputError, Shape, Stimuli, describe_shape, read_arrays, resize_images
from neurosim_plugins.files.labels import renamed

Axis = Literal["first", "last"]

ARCHIVE_SUFFIXES = (".npy", ".npz", ".mat")
# The names that mean something here, in any letter case.
_KNOWN = ("images", "valid", "file", "part")


def _is_vector(values: Array) -> bool:
    """MATLAB has no vectors, only matrices of one row or column."""
    return values.size in values.shape


def _named(path: Path, columns: Mapping[str, str]) -> dict[str, Array]:
    loaded = read_arrays(path)
    loaded = loaded if isinstance(loaded, dict) else {"images": loaded}
    arrays = {
        name.lower() if name.lower() in _KNOWN else name: (
            values.toarray() if hasattr(values, "toarray") else values
        )
        for name, values in renamed(loaded, columns, str(path)).items()
    }
    if len(arrays) == 1:
        return {"images": arrays.popitem()[1]}
    if "images" not in arrays:
        largest = max(arrays, key=lambda name: arrays[name].size, default="NAME")
        raise InputError(
            f'{path} has no array called "images". It has: {", ".join(arrays) or "none"}. Say '
            f"which holds the stimuli, as in columns: {{images: {largest}}}."
        )
    return arrays


def _matlab_axis(images: Array, others: Mapping[str, Array]) -> Axis:
    """MATLAB's users stack stimuli along either axis, so only their labels can tell."""
    counts = {values.size for values in others.values() if _is_vector(values)}
    first, last = counts == {images.shape[0]}, counts == {images.shape[-1]}
    if images.ndim == 1 or (first and not last):
        return "first"
    # A vector as long as a matrix's rows might be the times of a signal's samples.
    if last and not first and images.ndim > 2:
        return "last"
    raise InputError(
        f"the array is {describe_shape(images.shape)}, which could be {images.shape[0]} stimuli "
        f'or {images.shape[-1]}. Give the data "axis: first" or "axis: last".'
    )


def _stimuli_first(values: Array, images: Array) -> Array:
    """Move the last axis to the front, in an array that has something of each stimulus."""
    if values.shape not in (images.shape, (2, images.shape[-1])):
        return values
    moved = np.moveaxis(values, -1, 0)
    # MATLAB stacks grey pictures as rows × columns × 1 × pictures.
    return moved[..., 0] if moved.shape[3:] == (1,) else moved


def _sorted_out(
    images: Array, others: dict[str, Array], size: Shape | None, credit: str
) -> Stimuli:
    """Tell an archive's labels from its mask, its maps and its landmarks, by their shapes."""
    numeric = {name: values for name, values in others.items() if values.dtype.kind in "biuf"}
    maps, landmarks = {}, {}
    if images.ndim > 1:
        maps = {name: values for name, values in numeric.items() if values.shape == images.shape}
    if images.ndim == 3:
        landmarks = {name: at for name, at in numeric.items() if at.shape == (len(images), 2)}
    # MATLAB gives a signal's mask as a row.
    if "valid" in numeric and numeric["valid"].shape in (images.shape[1:], (1, *images.shape[1:])):
        maps["valid"] = numeric["valid"]
    if "valid" in maps and images.dtype.kind in "biuf":
        maps["valid"] = np.broadcast_to(maps["valid"] != 0, images.shape)
        # What lies outside the mask may be anything, and is often NaN.
        images = np.where(maps["valid"], images, 0)
    labels = {
        name: values.ravel() if _is_vector(values) else values
        for name, values in others.items()
        if name not in maps and name not in landmarks
    }
    if {values.shape for values in labels.values()} == {images.shape[-1:]} != {images.shape[:1]}:
        raise InputError(
            f"there are {len(images)} stimuli of {describe_shape(images.shape[1:])}, but the "
            f'labels have {images.shape[-1]} values. If they are stacked last, say "axis: last".'
        )
    # Whole numbers need no check, so they shrink before they are widened to eight bytes.
    is_plain = images.dtype.kind in "biu" and images.size and not maps and not landmarks
    if size and is_plain and images.ndim == len(size) + 1:
        images = resize_images(images, size)
    return Stimuli(images, labels, maps, landmarks, credit)


def read_archive(
    path: Path, columns: Mapping[str, str], axis: Axis | None, size: Shape | None
) -> Stimuli:
    others = _named(path, columns)
    images = np.atleast_1d(others.pop("images"))
    try:
        for name, values in {"images": images, **others}.items():
            if values.dtype.kind in "OV":
                raise InputError(
                    f'"{name}" is not a plain array of numbers or text. Save its parts as arrays '
                    "of their own; in MATLAB, use save -struct, and cellstr for strings."
                )
        if images.shape[-1 if axis == "last" else 0] > 1:
            # A single value says something of the whole set, such as a rate or a date.
            others = {name: values for name, values in others.items() if values.size > 1}
        if axis is None and path.suffix.lower() == ".mat":
            axis = _matlab_axis(images, others)
        if axis == "last":
            others = {name: _stimuli_first(values, images) for name, values in others.items()}
            images = _stimuli_first(images, images)
        return _sorted_out(images, others, size, f"From the file {path.name}.")
    except InputError as error:
        raise InputError(f"{path}: {error.message}") from None
