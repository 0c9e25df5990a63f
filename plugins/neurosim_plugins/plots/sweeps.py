"""A number over a sweep, as curves or as a heat map, with confidence intervals over seeds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from neurosim import (
    Array,
    DimensionName,
    Figure,
    InputError,
    ResultName,
    Results,
    over_folds,
    suggest,
)
from neurosim_plugins.plots.legibility import space_ticks, widen_hidden
from neurosim_plugins.plots.selecting import axis_label, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from xarray import DataArray

_MARKERS, _DASHES = "os^DvP", ("-", "--", ":", "-.")
# A heat map with no more cells than this has its numbers written in.
_LEGIBLE = 48


def _by_ratio(values: Array) -> bool:
    """Say whether numbers are spread more evenly on a logarithmic axis."""
    if values.dtype.kind not in "iuf" or values.min() <= 0 or values.max() < 8 * values.min():
        return False
    plain, logged = (np.diff(np.unique(x)) for x in (values / values.max(), np.log(values)))
    return bool(len(plain) > 1 and logged.std() / logged.mean() < plain.std() / plain.mean())


def _short(name: object) -> str:
    """Name a field by the end of its path."""
    return words(".".join(str(name).split(".")[-2:]))


def _text(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else words(value)[:40]


class _OverSweep(Figure):
    shows_sweeps = True

    of: ResultName
    """A result. Its own dimensions are averaged, and other swept keys keep their first values."""
    level: float = Field(0.95, gt=0, lt=1)
    """Of the confidence interval of the mean over seeds, by Student's t."""
    label: str | None = None
    """By default, the result's own."""

    def statistics(self, results: Results, keys: list[str]) -> tuple[DataArray, DataArray]:
        """Return the mean and half its interval, along the dimensions of some keys."""
        from scipy.stats import t

        array = over_folds(results[self.of])
        for key in keys:
            if key not in array.coords or array[key].ndim != 1:
                raise InputError(f'"{key}" is not swept.{suggest(key, map(str, array.coords))}')
        kept = list(dict.fromkeys(array[key].dims[0] for key in keys))
        array = array.isel(
            {x: 0 for x in ("condition", *results.swept) if x in array.dims and x not in kept}
        )
        array = array if "seed" in array.dims else array.expand_dims("seed")
        array = array.mean([x for x in array.dims if x not in ("seed", *kept)]).transpose(
            "seed", *kept
        )
        mean, count = array.mean("seed"), array.count("seed")
        freedom = (count - 1).where(count > 1)
        error = (((array - mean) ** 2).sum("seed") / freedom / count) ** 0.5
        return mean.assign_coords(seeds=count), error * t.ppf((1 + self.level) / 2, freedom)

    def title(self, results: Results) -> str:
        label = axis_label(results[self.of])
        return self.label or (label if len(label) < 40 else words(self.of))


def _keys(array: DataArray, dimension: str) -> list[str]:
    """Return the keys that an axis of the sweep changes."""
    return [
        str(n) for n, x in array.coords.items() if x.dims == (dimension,) and n != dimension
    ] or [dimension]


def _caption(results: Results, name: str, shown: list[str]) -> str:
    array = results[name]
    rest = [x for x in ("condition", *results.swept) if x in array.dims and x not in shown]
    held = ", ".join(f"{x} {array[x].values[0]}" for x in rest)
    seeds = array.sizes.get("seed", 1)
    return (
        f"{name} over the sweep{f', at {held}' * bool(held)}."
        + (f" Means of {seeds} seeds, with 95% confidence intervals." * (seeds > 1))
        + (
            " Points that failed are left out; * marks a cell that lacks some."
            * bool((results["sweep/failure"] != "").any())
        )
    )


def _suitable(results: Results) -> list[str]:
    """Return the readouts' numbers or, if there are none, the recordings."""
    recorded = [n for n, x in results.items() if "stimulus" in x.dims and x.dtype.kind == "f"]
    return (list(results.numbers) or recorded)[:6]


class Sweep(_OverSweep):
    """A number against a swept key, with a curve for each value of another or each condition."""

    along: DimensionName | None = None
    """The key on the horizontal axis. By default, the first."""
    each: DimensionName | None = None
    """Another key, or `condition`. By default the second key, or else the conditions."""
    x_label: str | None = None
    """By default, the key."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        found = {}
        for name in _suitable(results) if results.swept else ():
            each = cls.model_construct(of=name)._each(results, results.swept[0])
            for key in _keys(results[name], results.swept[0])[:3]:
                caption = _caption(results, name, [results.swept[0], each or ""])
                if not each or results[name].sizes[each] <= 8:
                    found[f"sweep {name} {key}"] = {"of": name, "along": key, "caption": caption}
        return found

    def _each(self, results: Results, dimension: object) -> str | None:
        others = [x for x in (*results.swept, "condition") if x in results[self.of].dims]
        return self.each or next((x for x in others if x != dimension), None)

    def _curve(
        self, axes: Axes, x: Array, y: Array, half: Array, index: int, label: str, joined: bool
    ) -> None:
        order, ink = np.argsort(x), f"C{index}"
        x, y, half = x[order], y[order], half[order]
        marker = _MARKERS[index % 6] if len(x) <= 20 or not joined else ""
        axes.plot(
            x,
            y,
            color=ink,
            marker=marker,
            ls=_DASHES[index // 6 % 4] if joined else "",
            label=label,
        )
        if np.isfinite(half).any():
            if joined:
                axes.fill_between(x, y - half, y + half, color=ink, alpha=0.15, lw=0)
            else:
                axes.vlines(x, y - half, y + half, color=ink, lw=1)
            for side, bound in (("low", y - half), ("high", y + half)):
                axes.plot(x, bound, visible=False, label=f"_{label}, {side} end of the interval")

    def draw(self, canvas: SubFigure, results: Results) -> None:
        if not (self.along or results.swept):
            raise InputError("there is no sweep to show.")
        along = self.along or _keys(results[self.of], results.swept[0])[0]
        each = self._each(results, self.statistics(results, [along])[0].dims[0])
        mean, half = self.statistics(results, [along, *filter(None, [each])])
        axes, ticks = canvas.subplots(), mean[along].values
        worded = ticks.dtype.kind not in "iuf"
        # Samples differ in other keys too, so no line runs through them.
        joined = not worded and bool(np.all(np.diff(ticks) > 0) or np.all(np.diff(ticks) < 0))
        names, x = (
            np.unique(ticks, return_inverse=True)
            if along not in mean.dims
            else (ticks, np.arange(len(ticks)))
        )
        labels = [_text(value) for value in mean[each].values.tolist()] if each else [self.of]
        means, halves = (array.values.reshape(len(ticks), -1).T for array in (mean, half))
        for index, label in enumerate(labels[: len(means)]):
            shift = 0.3 * (index - (len(means) - 1) / 2) / len(means)
            self._curve(
                axes,
                x + shift if worded else ticks,
                means[index],
                halves[index],
                index,
                label,
                joined,
            )
        if worded:
            slant: dict[str, Any] = (
                {"rotation": 25, "ha": "right"} if len(names) * max(map(len, names)) > 45 else {}
            )
            axes.set_xticks(range(len(names)), list(map(_text, names)), **slant)
            axes.set_xlim(-0.5, len(names) - 0.5)
        else:
            axes.set_xscale("log" if _by_ratio(ticks) else "linear")
            if len(ticks) <= 7 and joined:
                axes.set_xticks(ticks, list(map(_text, ticks.tolist())))
                axes.set_xticks([], minor=True)
        axes.set(xlabel=self.x_label or _short(along), ylabel=self.title(results))
        if len(means) > 1:
            axes.legend(title=None if each == "condition" else _short(each))
        if joined:
            widen_hidden(axes, [line for line in axes.lines if line.get_visible()])
        space_ticks(axes)


class HeatMap(_OverSweep):
    """A number over two swept keys. The interval is written in each cell, or is a second map."""

    x: DimensionName | None = None
    """The key along the map. By default, the first."""
    y: DimensionName | None = None
    """The key up the map. By default, the second."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return {
            f"sweep {name} map": {"of": name, "caption": _caption(results, name, results.swept[:2])}
            for name in (_suitable(results) if len(results.swept) > 1 else ())
        }

    def _maps(self, results: Results) -> tuple[list[str], DataArray, DataArray, bool]:
        others = [key for key in results.swept if key not in (self.x, self.y)]
        keys = [key or (others.pop(0) if others else "") for key in (self.x, self.y)]
        if not all(keys) or (found := self.statistics(results, keys))[0].ndim != 2:
            raise InputError("a heat map needs two keys that are swept apart from each other.")
        # An axis of paired keys goes by its first, and numbers go in order.
        keys = [_keys(found[0], key)[0] for key in keys]
        numeric = [key for key in keys if found[0][key].dtype.kind in "iuf"]
        found = found[0].sortby(numeric), found[1].sortby(numeric)
        legible = found[0].size <= _LEGIBLE and len(found[0]) <= 8
        return keys, *found, legible

    def size(self, results: Results) -> tuple[float, float]:
        _, mean, half, legible = self._maps(results)
        return 8.0 if not legible and half.notnull().any() else max(
            4, 1.6 + 0.52 * len(mean) * legible
        ), 3.2

    def draw(self, canvas: SubFigure, results: Results) -> None:
        keys, mean, half, legible = self._maps(results)
        maps = {self.title(results): mean}
        if not legible and half.notnull().any():
            maps[f"half the {self.level:.0%} interval"] = half
        for axes, (label, array) in zip(
            canvas.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True
        ):
            image = axes.imshow(array.values.T, origin="lower", aspect="auto", cmap="viridis")
            canvas.colorbar(image, label=label)
            for axis, key in zip((axes.xaxis, axes.yaxis), keys, strict=True):
                ticks = mean[key].values.tolist()
                shown = range(0, len(ticks), math.ceil(len(ticks) / (8 if legible else 6)))
                axis.set_ticks(shown, [_text(ticks[index]) for index in shown])
                if axis is axes.xaxis and len(shown) * max(len(_text(x)) for x in ticks) > 36:
                    axes.set_xticks(
                        shown, [_text(ticks[i]) for i in shown], rotation=30, ha="right"
                    )
                axis.set_label_text(_short(key))
        for (column, row), value in np.ndenumerate(mean.values) if legible else ():
            text = f"{value:.3g}" + f"\n±{half.values[column, row]:.1g}" * bool(
                half[column, row].notnull()
            )
            text += "*" * bool(0 < int(mean["seeds"][column, row]) < int(mean["seeds"].max()))
            ink = "white" if image.norm(value) < 0.55 else "black"
            axes.text(
                column,
                row,
                text if value == value else "failed",
                ha="center",
                va="center",
                size=7,
                color=ink,
            )
