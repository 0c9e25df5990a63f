"""Curves and bars."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from neurosim import Array, Figure, InputError, ResultName, Results, suggest
from neurosim_plugins.plots.selecting import (
    Labelled,
    axis_label,
    by_condition,
    mean_and_spread,
    words,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from xarray import DataArray

_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^DvP"
# A curve with more points than this has no markers.
_FEW = 15


def legend(axes: Axes) -> None:
    """Label the curves, if there are several: in the plot where there is room, else below it."""
    count = len(axes.get_legend_handles_labels()[1])
    if count > 4:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    elif count > 1:
        axes.legend()


class _Chart(Figure):
    of: Labelled
    """The results to show: a name, a list, or a mapping from labels to names."""
    y_label: str | None = None
    """By default, the first result's own label."""
    y_range: tuple[float, float] | None = None
    """The limits of the vertical axis."""
    log_y: bool = False
    """Make the vertical axis logarithmic."""
    levels: dict[str, float] = Field(default_factory=dict)
    """Labelled horizontal lines."""

    def finish(self, axes: Axes, results: Results) -> None:
        for index, (label, level) in enumerate(self.levels.items()):
            axes.axhline(level, color="0.35", lw=1, ls=_DASHES[(index + 2) % 4], label=label)
        if self.log_y:
            axes.set_yscale("log")
        axes.set_ylabel(self.y_label or axis_label(results[next(iter(self.of.values()))]))
        if self.y_range:
            axes.set_ylim(*self.y_range)


class Curves(_Chart):
    """Results against a dimension or another result, with a band for the spread over seeds.

    There is one curve for each result and condition. Other dimensions are averaged.
    """

    along: str | None = None
    """The dimension on the horizontal axis: by default time, or else the last."""
    x: ResultName | None = None
    """A number of each condition to plot against instead, such as parameters/decay."""
    each: str | None = None
    """A dimension, such as stimulus, whose first few values each get a curve."""
    x_label: str | None = None
    """By default, the dimension's name."""
    log_x: bool = False
    """Make the horizontal axis logarithmic."""

    def _dimension(self, array: DataArray) -> str:
        own = [str(name) for name in array.dims if name not in ("condition", "seed", self.each)]
        along = self.along or ("time" if "time" in own or not own else own[-1])
        for name in filter(None, [along, self.each]):
            if name not in array.dims:
                hint = suggest(name, map(str, array.dims))
                raise InputError(f'"{array.name}" has no dimension "{name}".{hint}')
        return along

    def _series(self, results: Results) -> Iterator[tuple[list[str], DataArray, DataArray]]:
        """Yield each curve's labels (of its condition, result and `each`), x, and values."""
        for label, name in self.of.items():
            array = results[name]
            if self.x:
                x = mean_and_spread(results[self.x], ["condition"])[0].assign_attrs(
                    results[self.x].attrs
                )
                x = x.reindex(condition=array["condition"]).dropna("condition")
                yield ["", label, ""], x.sortby(x), array.sel(condition=x.sortby(x)["condition"])
                continue
            x = array[self._dimension(array)]
            for condition, part in by_condition(array):
                if not self.each:
                    yield [words(condition), label, ""], x, part
                for index in range(min(part.sizes[self.each], 8) if self.each else 0):
                    value = part[self.each].values[index]
                    yield (
                        [words(condition), label, f"{self.each} {value}"],
                        x,
                        part[{self.each: index}],
                    )

    def size(self, results: Results) -> tuple[float, float]:
        count = len(list(self._series(results)))
        return 4.0, 3.2 + 0.1 * count * (count > 4)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, series = canvas.subplots(), list(self._series(results))
        names = [list(dict.fromkeys(labels[i] for labels, _, _ in series)) for i in range(3)]
        varying = [i for i in range(3) if len(names[i]) > 1] or [1]
        for labels, x, array in series:
            mean, spread = mean_and_spread(array, [str(x.dims[0])])
            known = mean.notnull().values
            # The first thing that varies picks the colour, and the next the dashes.
            colour, dash = [*(names[i].index(labels[i]) for i in varying), 0][:2]
            label = ", ".join(labels[i] for i in varying)
            xs, ys = x.values[known], mean.values[known]
            marker = _MARKERS[colour % 6] if len(xs) <= _FEW else ""
            face = "white" if dash else None
            axes.plot(
                xs,
                ys,
                color=f"C{colour}",
                ls=_DASHES[dash % 4],
                marker=marker,
                mfc=face,
                label=label,
            )
            if spread is not None:
                self._band(axes, xs, ys, spread.values[known], f"C{colour}", label)
        if self.log_x:
            axes.set_xscale("log")
        if len(ticks := np.unique(np.concatenate([x.values for _, x, _ in series]))) <= 7:
            axes.set_xticks(ticks, [f"{x:g}" if ticks.dtype.kind == "f" else str(x) for x in ticks])
            axes.set_xticks([], minor=True)
        axes.set_xlabel(self.x_label or axis_label(series[0][1]))
        self.finish(axes, results)
        legend(axes)

    @staticmethod
    def _band(axes: Axes, x: Array, y: Array, spread: Array, colour: str, label: str) -> None:
        axes.fill_between(x, y - spread, y + spread, color=colour, alpha=0.15, lw=0)
        # Unseen, but their points go into the figure's CSV file.
        axes.plot(x, y - spread, visible=False, label=f"_{label}, less 1 s.d.")
        axes.plot(x, y + spread, visible=False, label=f"_{label}, plus 1 s.d.")


class Bars(_Chart):
    """Single numbers as bars, grouped by condition, with the spread over seeds."""

    marks: Labelled | None = None
    """One result for each of `of`, such as its chance level, drawn as a line across its bar."""
    marks_label: str = "chance"
    """What the legend calls the marks."""

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes = canvas.subplots()
        groups = list(
            dict.fromkeys(c for name in self.of.values() for c, _ in by_condition(results[name]))
        )
        grouped = len(groups) > 1
        width = 0.8 / len(self.of) if grouped else 0.7
        marks = list((self.marks or {}).values())
        for index, (label, name) in enumerate(self.of.items()):
            for number, (condition, array) in enumerate(by_condition(results[name])):
                at = groups.index(condition) + (index + 0.5) * width - 0.4 if grouped else index
                mean, spread = mean_and_spread(array, [])
                entry = label if grouped and number == 0 else None
                error = None if spread is None else float(spread)
                axes.bar(
                    at, float(mean), width, yerr=error, color=f"C{index}", label=entry, capsize=3
                )
                axes.plot(at, float(mean), visible=False, label=f"_{label} {condition}".strip())
                if index < len(marks):
                    level = float(dict(by_condition(results[marks[index]]))[condition].mean())
                    entry = self.marks_label if index == number == 0 else ""
                    axes.hlines(level, at - width / 2, at + width / 2, color="black", label=entry)
        names = [words(group) for group in groups] if grouped else list(self.of)
        slant: dict[str, Any] = (
            {"rotation": 30, "ha": "right"} if len(names) * max(map(len, names)) > 48 else {}
        )
        axes.set_xticks(range(len(names)), names, **slant)
        self.finish(axes, results)
        if axes.get_legend_handles_labels()[1]:
            axes.legend(
                loc="lower center",
                bbox_to_anchor=(0.5, 1),
                ncols=3,
                handlelength=1.2,
                columnspacing=1,
            )
