"""Figures for any recording, which an experiment also gets if it names none of its own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from neurosim import Array, Figure, InputError, ResultName, Results, as_picture, spaced
from neurosim_plugins.plots.pictures import grid_size, show, tiles
from neurosim_plugins.plots.selecting import axis_label, one_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from xarray import DataArray

Suggestions = Mapping[str, Mapping[str, Any]]

# A page shows no more than this along an axis, so no more is read.
_MOST = 1500
_OUTER = ("condition", "seed", "fold", "stimulus", "time")
_FEW = 8


def _unit_axes(array: DataArray) -> list[str]:
    return [str(name) for name in array.dims if name not in _OUTER]


def _size(array: DataArray) -> int:
    return math.prod(array.sizes[name] for name in _unit_axes(array))


def _recorded(results: Results) -> dict[str, DataArray]:
    return {name: array for name, array in results.items() if "/" in name and _unit_axes(array)}


def _of_one_stimulus(results: Results, name: str, stimulus: int) -> DataArray:
    array = one_point(results[name])
    if "stimulus" not in array.dims:
        return array
    if stimulus >= len(array):
        raise InputError(f'"{name}" has {len(array)} stimuli, which count from 0.')
    return array[stimulus]


def _table(array: DataArray, rows: int, units: int) -> tuple[Array, list[int], list[int]]:
    """Return evenly spread entries of (rows, *units) as a matrix, and their indices."""
    down, across = spaced(len(array), rows), spaced(math.prod(array.shape[1:]), units)
    places = np.unravel_index(across, array.shape[1:] or (1,))[: array.ndim - 1]
    return array.values[np.array(down)[:, None], *places], down, across


def _unit_names(array: DataArray, indices: list[int]) -> list[str]:
    axes = array.dims[1:]
    places = np.unravel_index(indices, array.shape[1:] or (1,))
    parts = [
        [f"{axis} {x}" for x in array[axis].values[at]]
        for axis, at in zip(axes, places, strict=False)
    ]
    return [", ".join(names) for names in zip(*parts, strict=True)] or [""]


def _heat(canvas: SubFigure, axes: Axes, values: Array, extent: Any, label: str) -> None:
    reach = float(np.nanmax(np.abs(values))) or 1
    scale: dict[str, Any] = {"cmap": "viridis"}
    if np.nanmin(values) < -1e-9 * reach:
        scale = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    canvas.colorbar(axes.imshow(values, aspect="auto", extent=extent, **scale), label=label)


def _count_along(axis: Any, array: DataArray, names: list[str]) -> None:
    """Put ticks on whole places only, and give each the number of the unit that is there."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if len(names) == 1 and names[0] in array.coords:
        labels = array[names[0]].values
        axis.set_major_formatter(lambda x, _: str(labels[int(x)]) if 0 <= x < len(labels) else "")


class Courses(Figure):
    """The time courses of a recording's liveliest units under one stimulus, or of its weights."""

    of: ResultName
    """A recording with a period."""
    stimulus: NonNegativeInt = 0
    """Which of the phase's stimuli."""
    units: PositiveInt = 6
    """How many to show, at most."""

    @classmethod
    def suggest(cls, results: Results) -> Suggestions:
        return {
            f"{name} courses": {"of": name, "caption": f"The time course of {name}."}
            for name, array in _recorded(results).items()
            if "time" in array.dims
        }

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, array = canvas.subplots(), _of_one_stimulus(results, self.of, self.stimulus)
        if "time" not in array.dims:
            raise InputError(f'"{self.of}" is not a time course. Record it with a "period".')
        values, times, units = _table(array, 4 * _MOST, 300)
        lively = np.flatnonzero(values.std(axis=0) >= 0.5 * values.std(axis=0).max())
        chosen = lively[spaced(len(lively), self.units)]
        if len(units) <= self.units:
            chosen = np.arange(len(units))
        names = _unit_names(array, [units[index] for index in chosen])
        for name, course in zip(names, values.T[chosen], strict=True):
            axes.plot(array["time"].values[times], course, label=name or self.of, lw=1.2)
        axes.locator_params("x", nbins=5)
        axes.set(xlabel="time (ms)", ylabel=axis_label(array))
        if 1 < len(chosen) <= _FEW:
            columns = 3 if max(map(len, names)) < 10 else 2
            axes.legend(
                loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=columns, columnspacing=1
            )

    def size(self, results: Results) -> tuple[float, float]:
        return 4.0, 3.2 + 0.4 * (_size(results[self.of]) > 1)


class Activity(Figure):
    """A map of all units' activity, against time under one stimulus, or against the stimuli."""

    of: ResultName
    """A recording of a layer."""
    stimulus: NonNegativeInt = 0
    """Which of the phase's stimuli, for a time course."""

    @classmethod
    def suggest(cls, results: Results) -> Suggestions:
        return {
            f"{name} map": {"of": name, "caption": f"The activity of {name}."}
            for name, array in _recorded(results).items()
            if "stimulus" in array.dims
            and len(_unit_axes(array)) == 1
            and (_size(array) > _FEW or "time" not in array.dims)
        }

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, array = canvas.subplots(), one_point(results[self.of])
        if "time" in array.dims:
            array = _of_one_stimulus(results, self.of, self.stimulus)
        values, rows, units = _table(array, _MOST, _MOST)
        along, size, label = str(array.dims[0]), _size(array), axis_label(array)
        if len(array) == 1 or size == 1:
            x, along = (units, "unit") if len(array) == 1 else (rows, along)
            dots: dict[str, Any] = {"marker": "o", "ms": 4 if len(x) <= 40 else 1.2, "ls": ""}
            # A line only where neighbours are alike, as on a ring.
            smooth = len(x) > _FEW and np.diff(values.ravel()).std() < 0.5 * values.std()
            axes.plot(x, values.ravel(), label=label, **({} if smooth else dots))
            axes.set(xlabel=along, ylabel=label)
            _count_along(axes.xaxis, array, [along])
            return
        ends = (-0.5, len(array) - 0.5)
        if along == "time":
            ends = (0, float(array["time"][-1]))
        else:
            _count_along(axes.xaxis, array, [])
        _heat(canvas, axes, values.T[::-1], (*ends, -0.5, size - 0.5), label)
        _count_along(axes.yaxis, array, _unit_axes(array))
        axes.set(xlabel=axis_label(array[along]), ylabel="unit")


def _last(results: Results, name: str) -> DataArray:
    array = one_point(results[name])
    array = array.isel(time=-1) if "time" in array.dims else array
    if array.dims != ("post", "pre"):
        raise InputError(f'"{name}" is not a matrix of weights.')
    return array


class Matrix(Figure):
    """A connection's weights as a (post, pre) matrix. A very large one is sampled evenly."""

    of: ResultName
    """Recorded weights. Of a time course, the last are shown."""

    @classmethod
    def suggest(cls, results: Results) -> Suggestions:
        return {
            f"{name} matrix": {"of": name, "caption": f"The matrix {name}."}
            for name, array in _recorded(results).items()
            if _unit_axes(array) == ["post", "pre"] and "×" not in array.attrs.get("pre_shape", "")
        }

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, array = canvas.subplots(), _last(results, self.of)
        extent = -0.5, array.shape[1] - 0.5, array.shape[0] - 0.5, -0.5
        _heat(canvas, axes, _table(array, _MOST, _MOST)[0], extent, axis_label(array))
        _count_along(axes.xaxis, array, ["pre"])
        _count_along(axes.yaxis, array, ["post"])
        axes.set(xlabel="source unit", ylabel="target unit")


class ReceptiveFields(Figure):
    """Each unit's weights as a picture, in the shape of the layer that they come from."""

    of: ResultName
    """Recorded weights. Of a time course, the last are shown."""
    units: PositiveInt = 24
    """How many to show, spread evenly."""
    columns: PositiveInt = 8
    """How many in a row."""

    @classmethod
    def suggest(cls, results: Results) -> Suggestions:
        return {
            f"{name} fields": {"of": name, "caption": f"Receptive fields, from {name}."}
            for name, array in _recorded(results).items()
            if _unit_axes(array) == ["post", "pre"] and "×" in array.attrs.get("pre_shape", "")
        }

    def _fields(self, results: Results) -> tuple[Array, Array, tuple[int, int]]:
        array = _last(results, self.of)
        array = array[spaced(len(array), self.units)]
        shape = [int(size) for size in array.attrs.get("pre_shape", "-1").split("×")]
        columns = min(self.columns, len(array))
        grid = math.ceil(len(array) / columns), columns
        return array.values.reshape(len(array), *shape), array["post"].values, grid

    def size(self, results: Results) -> tuple[float, float]:
        fields, _, (rows, columns) = self._fields(results)
        width, height = grid_size(rows, columns, fields[0], 0)
        shrink = min(1, 0.85 * columns / width) if columns > 4 else 1
        return width * shrink + 1.1, height * shrink + 0.2 * rows * (len(fields) <= 32) + 0.4

    def draw(self, canvas: SubFigure, results: Results) -> None:
        fields, units, layout = self._fields(results)
        grid = tiles(canvas, *layout)
        for axes, field, unit in zip(grid.flat, fields, units, strict=False):
            image = show(axes, as_picture(field), fields, bool(fields.min() < 0))
            axes.set_frame_on(True)
            axes.spines[:].set(visible=True, color="0.5", linewidth=0.5)
            if len(fields) <= 32:
                axes.set_title(f"unit {unit}", size=8, pad=2)
        canvas.colorbar(image, ax=grid, label="weight", aspect=15, pad=0.02, shrink=0.85)
