"""Measures of curves: tuning to a label, where a curve crosses a level, and oscillations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveFloat

from neurosim import Array, NothingToMeasure, Recordings, SettingError, per_stimulus, suggest
from neurosim_plugins.basics.readouts import Part

if TYPE_CHECKING:
    from xarray import DataArray


def crossings(x: Array, y: Array) -> tuple[Array, Array]:
    """Return where y passes zero, by linear interpolation, and whether it rises there."""
    at = np.flatnonzero((y[:-1] < 0) != (y[1:] < 0))
    return x[at] - y[at] * (x[at + 1] - x[at]) / (y[at + 1] - y[at]), y[at] < 0


def against(array: DataArray, name: str, setting: str) -> DataArray:
    """Put a dimension first or, averaging within each of its values, a label of the stimuli."""
    if name not in (*array.coords, *array.dims):
        hint = suggest(name, map(str, [*array.coords, *array.dims]))
        raise SettingError(setting, f'"{array.name}" has no label or dimension "{name}".{hint}')
    if array[name].dtype.kind not in "iuf":
        raise SettingError(setting, f'the label "{name}" must be a number.')
    return (array if name in array.dims else array.groupby(name).mean()).transpose(name, ...)


class Tuning(Part):
    """Each unit's mean response against a label, its preferred value, and the curve's width."""

    numbers = {"width": "full width at half height, over the units whose curves have one"}
    arrays = {
        "curves": "mean response",
        "preferred": "preferred value",
        "widths": "full width at half height",
    }

    by: str
    """The label, such as angle. A time course counts as its mean."""
    period: PositiveFloat | None = None
    """If the label is circular, its period, such as 180."""

    def _width(self, x: Array, curve: Array) -> float:
        """Half height is half-way between the curve's least and greatest values."""
        peak = x[curve.argmax()]
        if self.period:
            x, curve = np.concatenate([x - self.period, x, x + self.period]), np.tile(curve, 3)
        edges = crossings(x, curve - (curve.max() + curve.min()) / 2)[0]
        left, right = edges[edges < peak], edges[edges > peak]
        return float(right[0] - left[-1]) if len(left) and len(right) else np.nan

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        array = self.part(recordings)
        curves = against(array.mean("time") if "time" in array.dims else array, self.by, "by")
        x, flat = curves[self.by].values, curves.values.reshape(len(curves), -1)
        if self.period and x[-1] - x[0] > self.period:
            raise SettingError("period", f'"{self.by}" spans {x[-1] - x[0]:g}, over one period.')
        widths = np.array([self._width(x, curve) for curve in flat.T])
        like = curves.isel({self.by: 0}, drop=True)
        preferred = np.where(np.ptp(flat, axis=0) > 0, x[flat.argmax(axis=0)], np.nan)
        return {
            # Curves that never come down on both sides are at least as wide as the range.
            "width": np.nanmean(widths) if np.isfinite(widths).any() else np.ptp(x),
            "curves": curves,
            "preferred": like.copy(data=preferred.reshape(like.shape)),
            "widths": like.copy(data=widths.reshape(like.shape)),
        }


class Crossing(Part):
    """Where a result first crosses a level, along a label or time: an onset or a threshold."""

    numbers = {"value": "where it crosses"}

    along: str
    """The label or dimension. All else is averaged."""
    level: float = 0
    """The level."""

    def measure(self, recordings: Recordings) -> float:
        curve = against(self.part(recordings), self.along, "along")
        curve = curve.mean(curve.dims[1:]).dropna(self.along)
        if not len(found := crossings(curve[self.along].values, curve.values - self.level)[0]):
            raise NothingToMeasure(
                f'"{self.of}" never crosses {self.level:g} along "{self.along}": it stays between '
                f"{float(curve.min()):.3g} and {float(curve.max()):.3g}."
            )
        return float(found[0])


class Oscillation(Part):
    """The amplitude and the period of a time course, in each stimulus's liveliest unit.

    The period is the mean time between rises through the middle of the range. It is 0 where there
    are fewer than two.
    """

    numbers = {"amplitude": "half the range", "period": "period (ms)"}
    arrays = {"amplitudes": "amplitude", "periods": "period (ms)"}

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        array = self.part(recordings)
        if array.dims[:2] != ("stimulus", "time"):
            raise SettingError(
                "of", f'"{self.of}" is not a time course. Record it with a "period".'
            )
        amplitudes, periods = np.zeros((2, len(array)))
        for index, units in enumerate(array.values.reshape(*array.shape[:2], -1)):
            course = units[:, np.ptp(units, axis=0).argmax()]
            middle, amplitudes[index] = (course.max() + course.min()) / 2, np.ptp(course) / 2
            times, rising = crossings(array["time"].values, course - middle)
            # Noise crosses many times in one rise, so a rise counts only after a real fall.
            lows = array["time"].values[course < middle - amplitudes[index] / 2]
            falls, first = np.unique(np.searchsorted(lows, times[rising]), return_index=True)
            rises = times[rising][first][falls > 0]
            if len(rises) > 1 and amplitudes[index] > 1e-12 * abs(middle):
                periods[index] = np.diff(rises).mean()
        return {
            "amplitude": amplitudes.mean(),
            "period": periods[periods > 0].mean() if periods.any() else 0,
            "amplitudes": per_stimulus(array, amplitudes),
            "periods": per_stimulus(array, periods),
        }
