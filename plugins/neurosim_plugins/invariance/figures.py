"""Portraits of learned units: best stimuli, oriented weights, and tuning to pose."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveInt

from neurosim import Array, Figure, InputError, ResultName, Results
from neurosim_plugins.plots.pictures import show
from neurosim_plugins.plots.selecting import axis_label, one_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.figure import SubFigure


class UnitPortraits(Figure):
    """For some units: their best stimuli, their weights from Gabor channels, and their tuning."""

    preferred: ResultName
    """The `preferred` of a `pose_tuning` readout."""
    others: ResultName
    """Its `others`."""
    best: ResultName
    """The `best` of a `unit_fields` readout."""
    weights: ResultName
    """Its `weights`, from a layer of (channels, rows, columns)."""
    orientations: PositiveInt = 4
    """How many orientations the channels run through."""
    on_off: bool = False
    """Whether the second half of the channels is OFF."""

    def size(self, results: Results) -> tuple[float, float]:
        return 1.45 * len(one_point(results[self.best])) + 1.1, 5.2

    def _bars(self, axes: Axes, weights: Array) -> LineCollection:
        """Draw, at each place, the orientation with the strongest weights over all scales."""
        from matplotlib.collections import LineCollection

        if weights.ndim != 3 or len(weights) % (self.orientations * (1 + self.on_off)):
            raise InputError(
                f'"{self.weights}" is not of channels with {self.orientations} orientations.'
            )
        if self.on_off:
            weights = np.subtract(*np.split(weights, 2))
        by_orientation = weights.reshape(-1, self.orientations, *weights.shape[1:]).sum(axis=0)
        strongest = np.abs(by_orientation).argmax(axis=0)
        strength = np.take_along_axis(by_orientation, strongest[None], 0).ravel()
        angle = strongest.ravel() * np.pi / self.orientations
        # A channel's stripes lie across its wave.
        half = 0.45 * np.c_[-np.sin(angle), np.cos(angle)]
        centres = np.indices(strongest.shape)[::-1].reshape(2, -1).T
        segments = list(np.stack([centres - half, centres + half], axis=1))
        bars = LineCollection(
            segments, array=strength / (np.abs(strength).max() or 1), cmap="RdBu_r", lw=1.8
        )
        bars.set_clim(-1, 1)
        axes.add_collection(bars)
        axes.set(
            xlim=(-1, strongest.shape[1]),
            ylim=(strongest.shape[0], -1),
            aspect="equal",
            xticks=[],
            yticks=[],
        )
        axes.spines[:].set(visible=True, color="0.8")
        return bars

    def draw(self, canvas: SubFigure, results: Results) -> None:
        names = self.preferred, self.others, self.best, self.weights
        preferred, others, best, weights = (one_point(results[name]) for name in names)
        grid = canvas.subplots(3, len(best), squeeze=False)
        for index, (picture, field, tuning) in enumerate(grid.T):
            show(picture, best.values[index])
            title = f"unit {int(preferred['unit'][index])}"
            picture.set(xticks=[], yticks=[], frame_on=False, title=title)
            bars = self._bars(field, weights.values[index])
            for curve, style, label in (
                (preferred, "o-", "preferred face"),
                (others, "s--", "other faces"),
            ):
                known = curve[index].dropna("pose")
                tuning.plot(known["pose"].values, known.values, style, ms=3, label=label)
            tuning.set_xlabel(axis_label(preferred["pose"]))
            tuning.sharey(grid[2, 0])
            tuning.tick_params(labelleft=index == 0)
        for axes, label in zip(
            grid[:, 0], ("best stimuli, averaged", "weights", "drive"), strict=True
        ):
            axes.set_ylabel(label)
        canvas.colorbar(
            bars, ax=list(grid[1]), label="weight / largest", ticks=[-1, 0, 1], pad=0.02, shrink=0.9
        )
        canvas.legend(*grid[2, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
