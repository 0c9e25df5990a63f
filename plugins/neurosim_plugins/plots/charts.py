"""Curves and bars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from neurosim import DimensionName, Figure, InputError, ResultName, Results, suggest
from neurosim_plugins.plots.legibility import space_ticks, widen_hidden
from neurosim_plugins.plots.selecting import (
    Labelled,
    axis_label,
    by_condition,
    by_labels,
    mean_and_spread,
    words,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from matplotlib.lines import Line2D
    from xarray import DataArray

_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^DvP"
# A curve with more points than this has no markers.
_FEW = 15


@dataclass(frozen=True)
class _Curve:
    # What picks its colour, and what picks its dashes.
    group: str
    style: str
    x: DataArray
    values: DataArray


class _Chart(Figure):
    of: Labelled
    """The results to show: a name, a list, or a mapping from labels to names."""
    y_label: str | None = None
    """By default, the first result's own label."""
    y_range: tuple[float | None, float | None] | None = None
    """The limits of the vertical axis. One that is null follows the data."""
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

    There is one curve for each result and condition, and other dimensions are averaged. Conditions
    differ by colour, and results then by dashes. A label `group/style` gives its result a group's
    colour instead.
    """

    along: DimensionName | None = None
    """The dimension or label on the horizontal axis. By default time, or the last dimension."""
    x: ResultName | None = None
    """A number of each condition to plot against instead, such as parameters/decay."""
    each: DimensionName | None = None
    """A dimension or label, such as unit or identity, whose first 8 values each get a curve."""
    x_label: str | None = None
    """By default, the dimension's name."""
    log_x: bool = False
    """Make the horizontal axis logarithmic."""
    joined: bool = True
    """Join the points with lines."""
    points: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    """Labelled sets of (x, y) to mark with crosses, such as a paper's."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        """Draw tuning curves, where they are of a layer of one axis."""
        return {
            name: {"of": name, "along": own[0], "each": "unit", "caption": "Tuning curves."}
            for name, array in results.items()
            if name.endswith(".curves")
            for own in [[x for x in array.dims if x not in ("condition", "seed", "fold")]]
            if own[1:] == ["unit"]
        }

    def _dimension(self, array: DataArray) -> str:
        own = [
            str(name) for name in array.dims if name not in ("condition", "seed", "fold", self.each)
        ]
        along = self.along or ("time" if "time" in own or not own else own[-1])
        for name in filter(None, [along, self.each]):
            if name not in array.dims:
                hint = suggest(name, map(str, [*array.dims, *array.coords]))
                raise InputError(f'"{array.name}" has no dimension "{name}".{hint}')
        return along

    def _curves(self, results: Results) -> Iterator[_Curve]:
        for label, name in self.of.items():
            array = results[name]
            group, _, style = (
                label.partition("/") if "/" in label and label != name else ("", "", label)
            )
            if self.x:
                if "condition" not in array.dims:
                    raise InputError('"x" plots one point for each condition, but there are none.')
                x = mean_and_spread(results[self.x], ["condition"])[0]
                x = x.reindex(condition=array["condition"]).dropna("condition")
                x = x.sortby(x).assign_attrs(results[self.x].attrs)
                yield _Curve(group, style, x, array.sel(condition=x["condition"]))
                continue
            array = by_labels(array, [name for name in (self.along, self.each) if name])
            x = array[self._dimension(array)]
            parts = dict(by_condition(array))
            for condition, part in parts.items():
                names = [words(condition)] * (len(parts) > 1 or not group) + [group]
                for index in range(min(part.sizes[self.each], 8)) if self.each else [None]:
                    own = (
                        []
                        if self.each is None
                        else [f"{self.each} {part[self.each].values[index]}"]
                    )
                    shown = part if self.each is None else part[{self.each: index}]
                    named = own if own and len(parts) == 1 else names + own
                    yield _Curve(", ".join(filter(None, named)), style, x, shown)

    def _entries(self, curves: list[_Curve]) -> tuple[list[str], list[str]]:
        """Return the names of the colours and of the dashes. One group's styles get colours."""
        groups = list(dict.fromkeys(curve.group for curve in curves))
        styles = list(dict.fromkeys(curve.style for curve in curves))
        return (groups, styles) if len(groups) > 1 else (styles, [])

    def size(self, results: Results) -> tuple[float, float]:
        colours, dashes = self._entries(list(self._curves(results)))
        return 4.0, 3.2 + 0.15 * len(colours) * (len(dashes) > 1 or len(colours) > 5)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, curves = canvas.subplots(), list(self._curves(results))
        colours, dashes = self._entries(curves)
        key: dict[str, Line2D] = {}
        lines = []
        for curve in curves:
            name = curve.group if dashes else curve.style
            line = self._line(
                axes, curve, colours.index(name), dashes.index(curve.style) if dashes else 0
            )
            key.setdefault(name, line)
            lines.append(line)
        for label, places in self.points.items():
            key[label] = axes.plot(*np.transpose(places), "x", color="black", ms=6, label=label)[0]
        if self.log_x:
            axes.set_xscale("log")
        ticks = np.unique(np.concatenate([curve.x.values for curve in curves]))
        if len(ticks) <= 7 and self.joined:
            axes.set_xticks(ticks, [f"{x:g}" if ticks.dtype.kind == "f" else str(x) for x in ticks])
            axes.set_xticks([], minor=True)
        axes.set_xlabel(self.x_label or axis_label(curves[0].x))
        self.finish(axes, results)
        key |= {
            str(line.get_label()): line for line in axes.lines if line.get_label() in self.levels
        }
        for index, style in enumerate(dashes if len(dashes) > 1 else []):
            key[style] = axes.plot([], [], color="0.25", ls=_DASHES[index % 4])[0]
        if len(dashes) > 1 or len(colours) > 5:
            # Two rows where they will do, so that neighbouring panels keep one height.
            below: dict[str, Any] = {
                "loc": "upper center",
                "bbox_to_anchor": (0.45, -0.2),
                "columnspacing": 0.8,
            }
            axes.legend(key.values(), key, ncols=min((len(key) + 1) // 2, 3), **below)
        elif len(key) > 1:
            axes.legend(key.values(), key)
        # After the legend, whose entries keep one width.
        if self.joined:
            widen_hidden(axes, lines)
        space_ticks(axes)

    def _line(self, axes: Axes, curve: _Curve, colour: int, dash: int) -> Line2D:
        mean, spread = mean_and_spread(curve.values, [str(curve.x.dims[0])])
        known = mean.notnull().values
        x, y, ink = curve.x.values[known], mean.values[known], f"C{colour}"
        label = (
            ", ".join(filter(None, [curve.group, curve.style * (len(self.of) > 1)])) or curve.style
        )
        (line,) = axes.plot(
            x,
            y,
            color=ink,
            ls=_DASHES[dash % 4] if self.joined else "",
            marker=_MARKERS[colour % 6] if len(x) <= _FEW or not self.joined else "",
            mfc="white" if dash else ink,
            label=label,
        )
        if not self.joined and spread is None and colour % 2:
            # So that equal points do not hide each other.
            line.set(mfc="none", ms=7)
        if spread is not None:
            low, high = y - spread.values[known], y + spread.values[known]
            if self.joined:
                axes.fill_between(x, low, high, color=ink, alpha=0.15, lw=0)
            else:
                axes.vlines(x, low, high, color=ink, lw=1)
            # Unseen, but their points go into the figure's CSV file.
            axes.plot(x, low, visible=False, label=f"_{label}, less 1 s.d.")
            axes.plot(x, high, visible=False, label=f"_{label}, plus 1 s.d.")
        return line


class Bars(_Chart):
    """Single numbers as bars, grouped by condition, with the spread over seeds."""

    marks: Labelled | None = None
    """One result for each of `of`, such as its chance level, drawn as a line across its bar."""
    marks_label: str = "chance"
    """What the legend calls the marks."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return {
            name: {"of": name, "caption": f"{name} under each condition."}
            for name, array in results.items()
            if "/" not in name
            and "condition" in array.dims
            and {*array.dims} <= {"condition", "seed", "fold"}
        }

    def size(self, results: Results) -> tuple[float, float]:
        bars = sum(results[name].sizes.get("condition", 1) for name in self.of.values())
        return (4.0 if bars <= 8 else 7.0), 3.2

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
                error = None if spread is None or spread < 1e-12 else float(spread)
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
            {"rotation": 30, "ha": "right"}
            if len(names) * max(map(len, names)) > 12 * self.size(results)[0]
            else {}
        )
        axes.set_xticks(range(len(names)), names, **slant)
        self.finish(axes, results)
        if axes.get_legend_handles_labels()[1]:
            axes.legend(
                loc="lower center",
                bbox_to_anchor=(0.5, 1),
                ncols=4,
                handlelength=1.2,
                columnspacing=1,
            )
