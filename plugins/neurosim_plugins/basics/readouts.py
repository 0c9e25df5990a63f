"""Plain statistics of a recording, and receptive fields."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from neurosim import (
    Array,
    ConnectionName,
    InputError,
    Readout,
    Recordings,
    ResultName,
    SettingError,
    Several,
    Time,
    matching,
    suggest,
    unit_dimensions,
)

if TYPE_CHECKING:
    from xarray import DataArray

Fraction = Annotated[float, Field(ge=0, le=1)]


Where = dict[str, Several[str]]


def picked(labels: Mapping[Any, Any], where: Where, count: int) -> Array:
    """Return whether each stimulus has one of the wanted values of each label."""
    keep = np.ones(count, bool)
    for name, wanted in where.items():
        if name not in labels:
            raise SettingError("where", f'there is no label "{name}".{suggest(name, labels)}')
        try:
            keep &= matching(np.asarray(labels[name]), name, wanted)
        except InputError as error:
            raise SettingError("where", error.message) from None
    if not keep.any():
        raise SettingError("where", "no stimulus has all of these labels.")
    return keep


class Part(Readout):
    """Measures some of a result's stimuli and times."""

    of: ResultName
    """The recording, or another readout's array."""
    where: Where = Field(default_factory=dict)
    """Only the stimuli with these labels, such as {contrast: 1}."""
    after: Time | None = None
    """Only the times after this."""
    until: Time | None = None
    """Only the times up to this."""

    def part(self, recordings: Recordings) -> DataArray:
        array = recordings[self.of]
        if self.where:
            labels = {name: x for name, x in array.coords.items() if x.dims == ("stimulus",)}
            array = array[picked(labels, self.where, len(array))]
        if self.after or self.until:
            times = array["time"].values if "time" in array.dims else np.zeros(0)
            ends = np.searchsorted(times, [self.after or 0, self.until or np.inf], "right")
            if ends[0] >= ends[1]:
                setting = "after" if self.after else "until"
                raise SettingError(setting, f'"{self.of}" has no times in that range.')
            array = array.isel(time=slice(*ends))
        return array


def _mean(array: DataArray, dimensions: Any = None) -> DataArray:
    # Only a readout's arrays have gaps, and skipping those would copy a long recording.
    return array.mean(dimensions, skipna=bool(np.isnan(array.values.sum())))


class Mean(Part):
    """The mean of a recording, over its stimuli, times and units."""

    arrays = {"pattern": "mean"}

    over: Several[str] = ("stimulus",)
    """The dimensions that `pattern` averages."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        array = self.part(recordings)
        if "over" in self.model_fields_set and (unknown := set(self.over) - set(array.dims)):
            hint = suggest(min(unknown), map(str, array.dims))
            raise SettingError("over", f'"{self.of}" has no dimension "{min(unknown)}".{hint}')
        # The mean over a lone stimulus is the recording itself, which may be long.
        lone = [name for name in self.over if array.sizes.get(name) == 1]
        pattern = array.squeeze(lone, drop=True)
        if others := set(self.over) & set(pattern.dims):
            pattern = _mean(pattern, others)
        return {"value": _mean(array), "pattern": pattern}


class Variance(Part):
    """The variance of a recording over its stimuli and times, averaged over its units."""

    numbers = {"value": "variance"}

    def measure(self, recordings: Recordings) -> float:
        array = self.part(recordings)
        over = {"stimulus", "time"} & set(array.dims)
        if math.prod(array.sizes[name] for name in over) < 2:
            raise SettingError("of", "a variance needs several stimuli, or a time course.")
        return float(array.var(over, ddof=1).mean())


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
