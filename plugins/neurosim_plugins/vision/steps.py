"""Normalisation, pooling and ON/OFF splitting, each a layer of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from neurosim import Activity, Array, Layer, SettingError, Shape
from neurosim_plugins.vision.gabor import filter_matrix


def _ratio(top: Array, bottom: Array) -> Array:
    """Divide, with 0 where there is nothing to divide by, as for a blank image."""
    return np.asarray(np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0))


class Divisive(Layer):
    """Divisive normalisation: each value over the sum of all channels' sizes at its place.

    Channels are the first axis.
    """

    floor: NonNegativeFloat = 0.1
    """Added to each sum, as a share of the stimulus's mean sum, so faint places stay faint."""

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        sums = np.abs(values).sum(axis=1, keepdims=True)
        return _ratio(
            values, sums + self.floor * sums.mean(axis=tuple(range(1, sums.ndim)), keepdims=True)
        )


class Blur(Layer):
    """Gaussian pooling along the last two axes, with reflection at the edges."""

    horizontal: Annotated[float, Field(ge=0, le=4096)] = 0
    """The standard deviation, in the input's own columns."""
    vertical: Annotated[float, Field(ge=0, le=4096)] = 0
    """The standard deviation, in the input's own rows."""

    def output_shape(self, shape: Shape) -> Shape:
        if self.vertical and len(shape) < 2:
            raise SettingError("vertical", "the input has no rows to pool over.")
        return shape

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        for axis, sigma in ((-1, self.horizontal), (-2, self.vertical)):
            if sigma:
                matrix = filter_matrix(
                    values.shape[axis], np.arange(values.shape[axis]), sigma
                ).real
                matrix = (matrix / matrix.sum(axis=1, keepdims=True)).astype(values.dtype)
                values = np.moveaxis(np.tensordot(values, matrix, (axis, 1)), -1, axis)
        return values


class Flip(Layer):
    """The input's left-right mirror image."""

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        return values[..., ::-1]


class Zscore(Layer):
    """Each unit less its mean, over its standard deviation, as fitted in a phase.

    A unit that did not vary there gives 0.
    """

    def fit(self, activity: Activity) -> dict[str, Array]:
        mean, deviation = activity.values.mean(axis=0), activity.values.std(axis=0)
        varies = deviation > 1e-6 * np.abs(mean)
        return {"mean": mean, "gain": _ratio(varies.astype(float), deviation)}

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        return np.asarray(
            (values - fitted["mean"].astype(values.dtype)) * fitted["gain"].astype(values.dtype)
        )


class OnOff(Layer):
    """Splits signed values into positive ON and OFF channels, which doubles the first axis."""

    def output_shape(self, shape: Shape) -> Shape:
        return 2 * shape[0], *shape[1:]

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        return np.concatenate([np.maximum(values, 0), np.maximum(-values, 0)], axis=1)
