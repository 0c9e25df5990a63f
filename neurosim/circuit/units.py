"""Values that differ by unit and never change: from files, drawn at random, or by place."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.errors import InputError, describe_shape
from neurosim.reading.arrays import file_name, read_array
from neurosim.resources.memory import reserve
from neurosim.seeding import random_stream


def read_fitting(path: Path, shapes: list[Shape]) -> Array:
    """Read an array that has one of some shapes, but for axes of one, as a table's column has."""
    values = read_array(path, math.prod(shapes[-1]))
    for shape in sorted(shapes, key=lambda shape: shape != values.shape):
        if [n for n in shape if n != 1] == [n for n in values.shape if n != 1]:
            return values.reshape(shape)
    wanted = " or ".join(dict.fromkeys(map(describe_shape, shapes)))
    raise InputError(f"{file_name(path)} is {describe_shape(values.shape)}, but must be {wanted}.")


def drawn(distribution: str, extent: Shape, seed: int, name: str) -> Array:
    reserve(8 * math.prod(extent), f"{distribution}()", "Use fewer units.")
    rng = random_stream(seed, "draw", name)
    return rng.random(extent) if distribution == "uniform" else rng.standard_normal(extent)


def coordinates(function: str, shape: Shape, axis: float | None) -> Array:
    """Return each unit's `index`, or its `position` as a share, along an axis or in C order."""
    reserve(8 * math.prod(shape) * (len(shape) + 1), f"{function}()", "Use fewer units.")
    if axis is None:
        places, count = np.arange(math.prod(shape)), math.prod(shape)
    elif axis in range(-len(shape), len(shape)):
        places, count = np.indices(shape)[int(axis)].ravel(), shape[int(axis)]
    else:
        raise InputError(
            f"{function}({axis:g}): a layer of {describe_shape(shape)} has "
            f"{'axes 0 to ' + str(len(shape) - 1) if len(shape) > 1 else 'only the axis 0'}."
        )
    return places / (count if function == "position" else 1)
