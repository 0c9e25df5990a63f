"""Layers that change a stimulus, to ask what a code is invariant to."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field, NonNegativeInt

from neurosim import Array, Layer, SettingError, Shape


class RandomBox(Layer):
    """1 inside a box at a random place for each stimulus, and 0 elsewhere: an occluder's mask."""

    share: float = Field(0.1, ge=0, le=1)
    """The share of the grid that the box covers. It has the grid's proportions."""
    seed: NonNegativeInt = 0
    """Picks the places. It is apart from the run's seed."""

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        shape = np.array(values.shape[1:])
        sides = np.round(shape * self.share ** (1 / len(shape))).astype(int)
        places = np.random.default_rng(self.seed).random((len(values), len(shape)))
        boxes = np.zeros(values.shape, values.dtype)
        for box, corner in zip(boxes, (places * (shape - sides + 1)).astype(int), strict=True):
            box[tuple(map(slice, corner, corner + sides))] = 1
        return boxes


class Reverse(Layer):
    """Its input, reversed along one axis."""

    axis: NonNegativeInt = 0
    """For a picture, 0 turns it upside down, and 1 mirrors it."""

    def output_shape(self, shape: Shape) -> Shape:
        if self.axis >= len(shape):
            raise SettingError("axis", f"its input has only the axes 0 to {len(shape) - 1}.")
        return shape

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        return np.ascontiguousarray(np.flip(values, self.axis + 1))
