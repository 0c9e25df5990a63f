"""The phase plane of a circuit with two states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim import (
    Figure,
    Flow,
    InputError,
    Recordings,
    ResultName,
    Results,
    SettingError,
    suggest,
)
from neurosim_plugins.analysis.equilibria import NEUTRAL, OfDynamics, fixed_points
from neurosim_plugins.plots.selecting import one_point

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_GRID = 121


class PhasePlane(OfDynamics):
    """The flow of two states under one stimulus, with its fixed points and any recorded path."""

    numbers = {"count": "fixed points in the plane"}
    arrays = {"flow": "change for each ms", "points": "fixed points", "path": "recorded states"}

    x: str
    """The state along the plane, such as cells.e, or cells.u[0] for one unit of two."""
    y: str
    """The state up the plane."""
    x_range: tuple[float, float] = (0, 1)
    """Its least and greatest values."""
    y_range: tuple[float, float] = (0, 1)
    """Likewise."""

    def _flow(self, recordings: Recordings) -> tuple[int, Flow, list[int]]:
        """Return the first chosen stimulus, its flow, and where x and y are in a point."""
        states = tuple(name.partition("[")[0] for name in (self.x, self.y))
        index, flow = next(iter(self.flows(recordings, states).items()))
        names = list(flow.names.values())
        for setting, name in {"x": self.x, "y": self.y}.items():
            if name not in names:
                raise SettingError(setting, f'"{name}" is not one state.{suggest(name, names)}')
            if (ends := getattr(self, f"{setting}_range"))[0] >= ends[1]:
                raise SettingError(f"{setting}_range", "give a low value, then a higher one.")
        if flow.size != 2 or self.x == self.y:
            raise InputError(
                f"a plane needs two states that depend on no others, but these come to {flow.size}."
            )
        return index, flow, [names.index(self.x), names.index(self.y)]

    def check(self, recordings: Recordings) -> None:
        self._flow(recordings)

    def _path(self, recordings: Recordings, index: int) -> Any:
        courses = []
        for name in (self.x, self.y):
            variable, _, unit = name.partition("[")
            course = recordings.get(f"{self.phase or recordings.phases[-1]}/{variable}")
            if course is not None and "time" in course.dims:
                courses.append(
                    course.values[index].reshape(course.sizes["time"], -1)[:, int(unit[:-1] or 0)]
                )
        return (
            np.transpose(courses)
            if len({len(c) for c in courses}) == len(courses) - 1 == 1
            else np.full((1, 2), np.nan)
        )

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        index, flow, order = self._flow(recordings)
        xs, ys = (np.linspace(*ends, _GRID) for ends in (self.x_range, self.y_range))
        grid = np.stack(np.meshgrid(xs, ys), axis=-1)[..., order]
        changes = flow.change(grid.reshape(-1, 2))[:, order].T.reshape(2, _GRID, _GRID)
        points = fixed_points(flow, grid[::10, ::10].reshape(-1, 2))
        low, high = np.transpose([self.x_range, self.y_range]) + np.array([[-1e-9], [1e-9]])
        points = points[((points[:, order] >= low) & (points[:, order] <= high)).all(axis=1)]
        table = [[*point[order], flow.exponents(point)[0].real] for point in points]
        axes = {"state": [self.x, self.y], "y": ys, "x": xs}
        return {
            "count": len(points),
            "flow": DataArray(changes, axes, list(axes)),
            "points": DataArray(
                table or np.full((1, 3), np.nan),
                {"entry": ["x", "y", "growth"]},
                ("point", "entry"),
            ),
            "path": DataArray(self._path(recordings, index), dims=("step", "axis")),
        }


class Portrait(Figure):
    """A phase plane: the flow, both nullclines, the fixed points and the recorded path."""

    of: ResultName
    """The `flow` of a `phase_plane` readout."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        planes = [n for n, x in results.items() if n.endswith(".flow") and "state" in x.dims]
        return {name: {"of": name, "caption": "The phase plane."} for name in planes}

    def size(self, results: Results) -> tuple[float, float]:
        return 4.0, 4.2

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, stem = canvas.subplots(), self.of.removesuffix("flow")
        flow, points, path = (
            one_point(results[stem + part]) for part in ("flow", "points", "path")
        )
        xs, ys, names = flow["x"].values, flow["y"].values, flow["state"].values
        axes.streamplot(
            xs,
            ys,
            flow.values[0],
            flow.values[1],
            color="0.78",
            linewidth=0.6,
            density=0.8,
            arrowsize=0.7,
        )
        for index, (name, change) in enumerate(zip(names, flow.values, strict=True)):
            style: dict[str, Any] = {"color": f"C{index}", "ls": ("-", "--")[index]}
            if np.nanmin(change) < 0 < np.nanmax(change):
                axes.contour(xs, ys, change, [0], colors=style["color"], linestyles=style["ls"])
                axes.plot([], [], label=f"{name} nullcline", **style)
        if path.size:
            axes.plot(*path.values.T, color="black", lw=0.9, label="path")
        for stable, label in ((True, "stable"), (False, "unstable")):
            if points.size and len(own := points.values[(points.values[:, 2] < NEUTRAL) == stable]):
                fill = "black" if stable else "white"
                axes.plot(
                    *own[:, :2].T,
                    "o",
                    color="black",
                    mfc=fill,
                    label=label,
                    clip_on=False,
                    zorder=5,
                )
        axes.set(xlabel=names[0], ylabel=names[1], xlim=xs[[0, -1]], ylim=ys[[0, -1]])
        axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.16), ncols=2, columnspacing=1)
