"""Joining the points' arrays into one for each name, with the table's dimensions leading."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Array
from neurosim.memory import allocate, blocks, copy_into

if TYPE_CHECKING:
    from xarray import DataArray, Variable

Coordinates = Mapping[str, str | int]
# Where one point's values go: for each dimension, their positions along it.
Places = dict[Hashable, Array]


def _axis(arrays: Sequence[DataArray], name: Hashable) -> tuple[Array, list[Array]]:
    """Return the labels of all arrays along a dimension, and where each array's own lie."""
    own = [array[name].values if name in array.dims else None for array in arrays]
    given = [labels for labels in own if labels is not None]
    if all(np.array_equal(labels, given[0]) for labels in given):
        return given[0], [np.arange(len(given[0]))] * len(arrays)
    every = reduce(np.union1d, given)
    return every, [np.arange(len(every)) if x is None else every.searchsorted(x) for x in own]


def _filled(
    parts: Sequence[Variable], places: Sequence[Places], sizes: Mapping[Hashable, int]
) -> Variable:
    """Put each part in its place. What none of them fills is NaN, or empty text."""
    from xarray import Variable

    shape, dtype = tuple(sizes.values()), np.result_type(*{part.dtype for part in parts})
    if len(parts) == 1 and parts[0].size == np.prod(shape):
        return Variable(tuple(sizes), parts[0].values.reshape(shape), parts[0].attrs)
    filled = sum(np.prod([len(place[name]) for name in sizes]) for place in places)
    if filled < np.prod(shape) and dtype.kind in "biu":
        dtype = np.dtype(float)
    values = allocate(shape, dtype)
    gap = "" if dtype.kind == "U" else np.nan if dtype.kind in "fcO" else 0
    if filled < np.prod(shape):
        copy_into(values, np.broadcast_to(np.array(gap, dtype), shape))
    for part, place in zip(parts, places, strict=True):
        own = part.transpose(*sizes, missing_dims="ignore").values
        own = own.reshape([part.sizes.get(name, 1) for name in sizes])
        own = np.broadcast_to(own, [len(place[name]) for name in sizes])
        for block in blocks(own):
            cuts = zip(sizes, [*block, *[slice(None)] * len(sizes)], strict=False)
            values[np.ix_(*(place[name][cut] for name, cut in cuts))] = own[block]
    return Variable(tuple(sizes), values, parts[0].attrs)


def _join(
    points: Sequence[Coordinates], arrays: Sequence[DataArray], table: Sequence[Coordinates]
) -> DataArray:
    from xarray import DataArray

    coordinates: dict[Hashable, Variable | list[str | int] | tuple[object, ...]] = {}
    leading: dict[Hashable, int] = {}
    places: list[Places] = [{} for _ in points]
    for name in points[0]:
        present = {point[name] for point in points}
        labels = [label for label in dict.fromkeys(p[name] for p in table) if label in present]
        coordinates[name], leading[name] = labels, len(labels)
        for place, point in zip(places, points, strict=True):
            place[name] = np.array([labels.index(point[name])])
    inner: dict[Hashable, int] = {}
    for dimension in dict.fromkeys(
        d for a in sorted(arrays, key=lambda a: -a.ndim) for d in a.dims
    ):
        every, positions = _axis(arrays, dimension)
        inner[dimension] = len(every)
        for place, position in zip(places, positions, strict=True):
            place[dimension] = position
        if labelled := [array[dimension] for array in arrays if dimension in array.coords]:
            coordinates[dimension] = dimension, every, labelled[0].attrs
    for label in arrays[0].coords:
        if label not in inner and all(label in array.coords for array in arrays):
            parts = [array.coords[label].variable for array in arrays]
            sizes = {dimension: inner[dimension] for dimension in parts[0].dims}
            same = parts[0].sizes == sizes and all(part.equals(parts[0]) for part in parts)
            coordinates[label] = parts[0] if same else _filled(parts, places, leading | sizes)
    values = _filled([array.variable for array in arrays], places, leading | inner)
    return DataArray(values, coordinates, name=arrays[0].name)


def stack(
    table: Sequence[Coordinates], results: Sequence[dict[str, DataArray]]
) -> dict[str, DataArray]:
    """Arrays of different sizes are padded with NaN. `results` is emptied, to spare memory."""
    if not table[0]:
        return results[0]
    stacked = {}
    for name in dict.fromkeys(name for arrays in results for name in arrays):
        points = [point for point, arrays in zip(table, results, strict=True) if name in arrays]
        stacked[name] = _join(
            points, [arrays.pop(name) for arrays in results if name in arrays], table
        )
    return stacked
