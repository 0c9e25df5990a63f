"""Plain statistics of a recording, and receptive fields."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from neurosim import ConnectionName, Readout, Recordings, ResultName, SettingError, unit_dimensions

Fraction = Annotated[float, Field(ge=0, le=1)]


class Mean(Readout):
    """The mean of a recording, over its stimuli, times and units."""

    arrays = {"pattern": "mean over stimuli"}

    of: ResultName
    """The recording."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        array = recordings[self.of]
        return {"value": array.mean(), "pattern": array.mean({"stimulus"} & set(array.dims))}


class Fields(Readout):
    """A connection's receptive fields at some places, and how local all of its fields are."""

    numbers = {
        "locality": "share of a field's power that lies near its own unit",
        "even_share": "that share if the power were spread evenly",
    }
    arrays = {"fields": "weight"}

    of: ConnectionName
    """A connection between two layers of the same shape."""
    at: dict[str, tuple[Fraction, ...]]
    """Named places, each as a share of the way down and across the layer."""
    radius: Fraction = 0.1
    """What counts as near, as a share of the layer's longest side."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        weights, (shape, pre) = recordings.weights(self.of), recordings.shapes(self.of)
        if shape != pre:
            raise SettingError("of", f'"{self.of}" joins layers of different shapes.')
        if any(len(place) != len(shape) for place in self.at.values()):
            raise SettingError("at", f"each place needs {len(shape)} number(s), one for each axis.")
        places = np.round(np.array(list(self.at.values())) * (np.array(shape) - 1)).astype(int)
        units = np.ravel_multi_index(tuple(places.T), shape)
        sample = np.unique(np.linspace(0, math.prod(shape) - 1, 401).astype(int))
        grid = np.indices(shape).reshape(len(shape), -1)
        squares = sum(np.subtract.outer(axis[sample], axis) ** 2 for axis in grid)
        near = np.asarray(squares <= (self.radius * max(shape)) ** 2)
        power = weights.rows(sample) ** 2
        shares = (power * near).sum(axis=1) / np.maximum(power.sum(axis=1), np.finfo(float).tiny)
        dimensions = unit_dimensions(shape)
        centres = {
            f"at_{name}": ("place", at) for name, at in zip(dimensions, places.T, strict=True)
        }
        fields = weights.rows(units).reshape(-1, *shape)
        return {
            "locality": shares.mean(),
            "even_share": near.mean(),
            "fields": DataArray(
                fields, {"place": list(self.at), **centres}, ("place", *dimensions)
            ),
        }
