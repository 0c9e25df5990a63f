"""Figures that set codes, crossovers and conditions side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from neurosim import Array, Figure, InputError, ResultName, Results, spaced
from neurosim_plugins.plots.pictures import grid_size, show, stimuli_of, tiles
from neurosim_plugins.plots.selecting import (
    Labelled,
    axis_label,
    by_condition,
    mean_and_spread,
    one_point,
    words,
)

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


def _middle_slice(values: Array) -> Array:
    """Cut (stimuli, *volume) down to pictures. Signals and pictures stay as they are."""
    while values.ndim > 3:
        values = values[:, values.shape[1] // 2]
    return values


class Reconstructions(Figure):
    """Images beside their reconstructions, each above its error. Volumes show a middle slice."""

    of: Labelled
    """The `images` of each reconstruction, by the title of its column."""
    over: ResultName
    """The recording of the images that were encoded."""
    truth: ResultName | None = None
    """What the errors are taken from, if not those images."""
    stimuli: PositiveInt = 2
    """How many images to show."""
    magnify: PositiveFloat = 2
    """How much finer the errors' scale is than the images'."""

    def _shown(self, results: Results, name: str) -> Array:
        values = stimuli_of(results, name).values
        return _middle_slice(values[spaced(len(values), self.stimuli)])

    def size(self, results: Results) -> tuple[float, float]:
        images = self._shown(results, self.over)
        if images.ndim == 2:
            return 8.0, 1.7 * len(images) + 0.6
        return grid_size(2 * len(images), len(self.of) + 2, images[0], 0.4)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        given, truth = (self._shown(results, name) for name in (self.over, self.truth or self.over))
        columns = {title: self._shown(results, name) for title, name in self.of.items()}
        if given.ndim == 2:
            self._signals(canvas, truth, columns)
            return
        grid = tiles(canvas, 2 * len(given), len(columns) + 1)
        reach = np.array(np.ptp(truth) / (2 * self.magnify))
        for column, (title, images) in zip(
            grid.T, {"input": given, **columns}.items(), strict=True
        ):
            column[0].set_title(title)
            for above, below, image, true in zip(
                column[::2], column[1::2], images, truth, strict=True
            ):
                grey = show(above, image, truth)
                if images is not given or self.truth:
                    signed = show(below, image - true, reach, signed=True)
        for index, row in enumerate(grid):
            bar: dict[str, Any] = (
                {"label": "error", "extend": "both"} if index % 2 else {"label": "value"}
            )
            canvas.colorbar(
                signed if index % 2 else grey, ax=list(row), pad=0.015, shrink=0.9, aspect=12, **bar
            )

    def _signals(self, canvas: SubFigure, truth: Array, columns: dict[str, Array]) -> None:
        grid = canvas.subplots(len(truth), len(columns), sharex=True, sharey="row", squeeze=False)
        for index, (title, signals) in enumerate(columns.items()):
            grid[0, index].set_title(title)
            for axes, signal, true in zip(grid[:, index], signals, truth, strict=True):
                axes.plot(true, color="0.7", lw=2, label="signal")
                axes.plot(signal, color="C0", lw=1, label="reconstruction")
            grid[-1, index].set_xlabel("point")
        for axes in grid[:, 0]:
            axes.set_ylabel("value")
        canvas.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


class Crossovers(Figure):
    """A curve along the modes, with a vertical line at each estimate of the crossover."""

    of: ResultName
    """The curve, such as a `spectrum`'s ratios or a `crossover`'s errors."""
    marks: Labelled
    """The numbers to mark, by their labels."""
    level: float | None = None
    """A horizontal line, labelled 1 / N."""
    log: bool = False
    """Make both axes logarithmic."""

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, array = canvas.subplots(), next(by_condition(results[self.of]))[1]
        if not (along := [str(name) for name in array.dims if name != "seed"]):
            raise InputError(f'"{self.of}" is one number, and not a curve.')
        curve = mean_and_spread(array, along[-1:])[0].dropna(along[-1])
        x, marker = curve[along[-1]], "o" if len(curve) < 20 else ""
        axes.plot(x.values, curve.values, marker=marker, color="black", label=f"_{self.of}")
        for index, (label, name) in enumerate(self.marks.items()):
            at = float(next(by_condition(results[name]))[1].mean())
            axes.axvline(
                at, color=f"C{index}", ls=("-", "--")[index % 2], label=f"{label}: {at:.3g}"
            )
        if self.level:
            axes.axhline(self.level, color="0.35", lw=1, ls=":", label="1 / N")
        scale = "log" if self.log else "linear"
        axes.set(
            xlabel=axis_label(x), ylabel=axis_label(results[self.of]), xscale=scale, yscale=scale
        )
        axes.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, handlelength=1.6
        )


class MeanFields(Figure):
    """The `field` of `field_profile` readouts: a row for each, and a column for each condition."""

    of: Labelled
    """The fields, by the label of their row."""
    titles: ResultName | None = None
    """A number of each condition for its title, such as parameters/kept. By default its name."""
    title_label: str = "N"
    """What the titles call that number."""

    def _rows(self, results: Results) -> dict[str, dict[str, Array]]:
        return {
            label: {c: one_point(results[name], c).values for c, _ in by_condition(results[name])}
            for label, name in self.of.items()
        }

    def size(self, results: Results) -> tuple[float, float]:
        columns = max(map(len, self._rows(results).values()))
        return min(1.45 * columns + 1.3, 8.4), 1.45 * len(self.of) + 0.35

    def draw(self, canvas: SubFigure, results: Results) -> None:
        rows = self._rows(results)
        conditions = list(dict.fromkeys(c for fields in rows.values() for c in fields))
        grid = tiles(canvas, len(rows), len(conditions))
        for row, (label, fields) in zip(grid, rows.items(), strict=True):
            row[0].set_ylabel(label, size=10)
            for condition, field in fields.items():
                axes = row[conditions.index(condition)]
                image = show(axes, _middle_slice(field[None])[0], np.array(1), signed=True)
        for axes, condition in zip(grid[0], conditions, strict=True):
            title = words(condition)
            if self.titles:
                title = (
                    f"{self.title_label} = {float(one_point(results[self.titles], condition)):g}"
                )
            axes.set_title(title)
        canvas.colorbar(image, ax=grid, label="weight / the centre's", pad=0.02, shrink=0.85)
