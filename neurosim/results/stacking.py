"""Joining the points' arrays into one for each name, with the table's dimensions leading."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Array

if TYPE_CHECKING:
    from xarray import DataArray

Coordinates = Mapping[str, str | int]


def _typed(values: Array) -> Array:
    """Padding turns text and booleans into objects. Make them text or numbers again."""
    if values.dtype != object:
        return values
    if any(isinstance(value, str) for value in values.flat):
        return np.where(values != values, "", values).astype(str)
    return values.astype(float)


def _join(parts: Sequence[tuple[Coordinates, DataArray]], dimensions: Sequence[str]) -> DataArray:
    import xarray as xr

    if not dimensions:
        return parts[0][1]
    groups: dict[str | int, list[tuple[Coordinates, DataArray]]] = {}
    for part in parts:
        groups.setdefault(part[0][dimensions[0]], []).append(part)
    arrays = [_join(group, dimensions[1:]) for group in groups.values()]
    everywhere = set.intersection(*({*array.coords, *array.dims} for array in arrays))
    plain = {name for array in arrays for name in array.dims if name not in array.coords}
    aligned = [
        array.drop_vars(array.coords.keys() - everywhere - set(array.dims)).assign_coords(
            {name: np.arange(array.sizes[name]) for name in plain if name in array.dims}
        )
        for array in arrays
    ]
    joined = xr.concat(aligned, dimensions[0], coords="different", compat="equals", join="outer")
    joined = joined.drop_vars(plain).assign_coords({dimensions[0]: list(groups)})
    labels = {name: (c.dims, _typed(c.values), c.attrs) for name, c in joined.coords.items()}
    return joined.copy(deep=False, data=_typed(joined.values)).assign_coords(labels)


def stack(
    points: Sequence[Coordinates], results: Sequence[dict[str, DataArray]]
) -> dict[str, DataArray]:
    """Arrays of different sizes are padded with NaN. `results` is emptied, to spare memory."""
    stacked = {}
    for name in dict.fromkeys(name for arrays in results for name in arrays):
        parts = [
            (p, arrays.pop(name))
            for p, arrays in zip(points, results, strict=True)
            if name in arrays
        ]
        stacked[name] = _join(parts, list(points[0])).transpose(*points[0], ...)
    return stacked
