"""Figures of the points that the serial algorithm and the networks pick."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveInt

from neurosim import Animation, Array, Figure, ResultName, Results, as_picture, spaced
from neurosim_plugins.lfa.readouts import ERROR
from neurosim_plugins.plots.pictures import grid_size, show, stimuli_of, tiles
from neurosim_plugins.plots.selecting import by_condition, mean_and_spread, one_point, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.figure import SubFigure

_SERIAL: dict[str, Any] = {
    "s": 26,
    "facecolors": "none",
    "edgecolors": "#56B4E9",
    "linewidths": 0.9,
}
_NETWORK: dict[str, Any] = {
    "s": 7,
    "facecolors": "#E69F00",
    "edgecolors": "black",
    "linewidths": 0.3,
}


def _places(chosen: Array) -> Array:
    """Return the (x, y) of each chosen pixel."""
    return np.argwhere(as_picture(chosen))[:, ::-1]


def _mark(
    axes: Axes, chosen: Array, style: dict[str, Any], label: str | None = None
) -> PathCollection:
    return axes.scatter(*_places(chosen).T, label=label, clip_on=False, **style)


def _first(order: Array, count: int) -> Array:
    return np.asarray((order > 0) & (order <= count))


def _face(axes: Axes, image: Array, scale: Array | None = None) -> None:
    show(axes, image, scale)
    axes.autoscale(False)


class _OnFaces(Figure):
    over: ResultName
    """The recording of the images."""
    serial: ResultName
    """The serial algorithm's order for the same images, from `serial` or `versus_serial`."""

    def _legend(self, canvas: SubFigure, axes: Axes) -> None:
        canvas.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=1.5
        )


class SerialPoints(_OnFaces):
    """The serial algorithm's first points on each image, numbered, and then all of them."""

    numbered: PositiveInt = 25
    """How many points to number."""
    points: PositiveInt = 64
    """How many points to show in all."""
    stimuli: PositiveInt = 2
    """How many images to show."""

    def size(self, results: Results) -> tuple[float, float]:
        images = stimuli_of(results, self.over).values
        width, height = grid_size(min(self.stimuli, len(images)), 2, images[0], 0.2)
        return 1.9 * width, 1.9 * height

    def draw(self, canvas: SubFigure, results: Results) -> None:
        from matplotlib.patheffects import withStroke

        images, orders = (stimuli_of(results, name).values for name in (self.over, self.serial))
        chosen = spaced(len(images), self.stimuli)
        grid = tiles(canvas, len(chosen), 2)
        outline = [withStroke(linewidth=1.8, foreground="black")]
        for (early, whole), index in zip(grid, chosen, strict=True):
            order = as_picture(orders[index])
            for axes, count in ((early, self.numbered), (whole, self.points)):
                _face(axes, images[index])
                _mark(axes, _first(order, count), _NETWORK | {"s": 16})
            for x, y in _places(_first(order, self.numbered)):
                # Towards the middle, so that numbers at the edge stay in the picture.
                shift = np.where([x < order.shape[1] / 2, y > order.shape[0] / 2], 6, -6)
                early.annotate(
                    f"{order[y, x]:.0f}",
                    (x, y),
                    tuple(shift),
                    textcoords="offset points",
                    color="white",
                    size=8,
                    ha="center",
                    va="center",
                    path_effects=outline,
                )
        grid[0, 0].set_title(f"the first {min(self.numbered, int(orders.max()))} points, in order")
        grid[0, 1].set_title(f"{min(self.points, int(orders.max()))} points")


class Outlines(_OnFaces):
    """The serial algorithm's points on each image, with the outline that they are scored on."""

    inside: ResultName
    """The `inside` of an `on_outline` readout."""
    shares: ResultName
    """The `shares` of that readout."""
    known: ResultName
    """The `known` of that readout."""
    stimuli: PositiveInt = 8
    """How many images to show."""

    def _layout(self, results: Results) -> tuple[list[int], int, int]:
        chosen = spaced(len(stimuli_of(results, self.over)), self.stimuli)
        rows = -(-len(chosen) // 4)
        return chosen, rows, -(-len(chosen) // rows)

    def size(self, results: Results) -> tuple[float, float]:
        _, rows, columns = self._layout(results)
        width, height = grid_size(rows, columns, stimuli_of(results, self.over).values[0], 0.7)
        return max(1.15 * width, 4), 1.15 * height

    def draw(self, canvas: SubFigure, results: Results) -> None:
        images, orders, insides, shares = (
            stimuli_of(results, name).values
            for name in (self.over, self.serial, self.inside, self.shares)
        )
        chosen, rows, columns = self._layout(results)
        grid = tiles(canvas, rows, columns)
        for axes, index in zip(grid.flat, chosen, strict=False):
            _face(axes, images[index], images)
            inside, points = as_picture(insides[index]), orders[index] > 0
            if inside.min() < inside.max() and min(inside.shape) > 1:
                axes.contour(inside, [0.5], colors=_SERIAL["edgecolors"], linewidths=0.9)
            _mark(axes, points, _NETWORK | {"s": 11}, "the serial algorithm's points")
            count = np.count_nonzero(points)
            axes.set_xlabel(f"{shares[index] * count:.0f} of {count} near the outline", size=8)
        label = "true outline" if one_point(results[self.known]) else "estimated outline"
        grid[0, 0].plot([], [], color=_SERIAL["edgecolors"], label=label)
        self._legend(canvas, grid[0, 0])


class Points(_OnFaces):
    """Each network's active units on the images, with as many of the serial algorithm's points."""

    kind = "network_points"

    of: ResultName
    """The recording of the active units. Each condition gets a column."""
    stimuli: PositiveInt = 3
    """How many images to show."""

    def size(self, results: Results) -> tuple[float, float]:
        images, columns = (
            stimuli_of(results, self.over).values,
            results[self.of].sizes.get("condition", 1),
        )
        width, height = grid_size(min(self.stimuli, len(images)), columns, images[0], 0.9)
        return 1.15 * width, 1.15 * height

    def draw(self, canvas: SubFigure, results: Results) -> None:
        conditions = [condition for condition, _ in by_condition(results[self.of])]
        fewest = min((stimuli_of(results, self.over, c).values for c in conditions), key=len)
        examples = fewest[spaced(len(fewest), self.stimuli)]
        grid = tiles(canvas, len(examples), len(conditions))
        for column, condition in zip(grid.T, conditions, strict=True):
            images, orders, rates = (
                stimuli_of(results, name, condition).values
                for name in (self.over, self.serial, self.of)
            )
            column[0].set_title(words(condition))
            for axes, example in zip(column, examples, strict=True):
                # Conditions may have been shown different stimuli, so look for the same one.
                index = int(np.argmin([np.abs(image - example).sum() for image in images]))
                count = int(np.count_nonzero(rates[index]))
                picks = _first(orders[index], count)
                _face(axes, images[index])
                _mark(axes, picks, _SERIAL, "as many points of the serial algorithm")
                _mark(axes, rates[index] != 0, _NETWORK, "the network's active units")
                axes.set_xlabel(
                    f"{np.count_nonzero(rates[index][picks])} of {count} shared", size=8
                )
        self._legend(canvas, grid[0, 0])


class Settling(_OnFaces):
    """An animation of each network settling on one image, beside the serial algorithm's picks."""

    of: ResultName
    """The time course of the active units. Each condition gets a column."""
    points: PositiveInt = 64
    """How many points the serial algorithm picks."""
    frames: PositiveInt = 40
    """The length of the animation. Each column runs at its own speed, to end with the others."""

    def size(self, results: Results) -> tuple[float, float]:
        columns = results[self.of].sizes.get("condition", 1) + 1
        width, height = grid_size(1, columns, stimuli_of(results, self.over).values[0], 0.8)
        return 1.15 * width, 1.15 * height

    def draw(self, canvas: SubFigure, results: Results) -> Animation:
        courses = {c: one_point(results[self.of], c)[0] for c, _ in by_condition(results[self.of])}
        image, order = (stimuli_of(results, name).values[0] for name in (self.over, self.serial))
        row = tiles(canvas, 1, len(courses) + 1)[0]
        points = min(self.points, int(order.max()))
        for axes, title in zip(row, ["serial algorithm", *courses], strict=True):
            _face(axes, image)
            axes.set_title(words(title))
        rings = [
            _mark(a, _first(order, points), _SERIAL, "the serial algorithm's points") for a in row
        ]
        dots = [_mark(axes, order < 0, _NETWORK, "the network's active units") for axes in row[1:]]
        self._legend(canvas, row[-1])

        def show_frame(frame: int) -> None:
            share = (frame + 1) / self.frames
            rings[0].set_offsets(_places(_first(order, round(share * points))))
            row[0].set_xlabel(f"{round(share * points)} points", size=8)
            for axes, marks, course in zip(row[1:], dots, courses.values(), strict=True):
                now = course[max(round(share * len(course)) - 1, 0)]
                marks.set_offsets(_places(now.values != 0))
                axes.set_xlabel(
                    f"{float(now['time']):,.0f} ms: {np.count_nonzero(now)} active", size=8
                )

        show_frame(self.frames - 1)
        return Animation(self.frames, show_frame)


class Errors(Figure):
    """Error against the number of points: the serial algorithm, random points, and networks."""

    kind = "point_errors"

    serial: ResultName
    """The `serial_errors` of a `versus_serial` readout."""
    errors: ResultName
    """The `errors` of that readout. Each condition gets a colour."""
    counts: ResultName
    """The `counts` of that readout."""
    random: ResultName
    """The `errors` of a `random_points` readout."""

    def size(self, results: Results) -> tuple[float, float]:
        return 4.3, 3.5

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes = canvas.subplots()
        for label, name, style in (
            ("random points", self.random, "--"),
            ("serial algorithm", self.serial, "-"),
        ):
            mean, _ = mean_and_spread(next(by_condition(results[name]))[1], ["points"])
            mean = mean.dropna("points")
            axes.plot(mean["points"].values, mean.values, style, color="black", lw=1.2, label=label)
        counts = dict(by_condition(results[self.counts]))
        for index, (condition, errors) in enumerate(by_condition(results[self.errors])):
            x, y, marker = (
                counts[condition].values.ravel(),
                errors.values.ravel(),
                "os^Dv"[index % 5],
            )
            axes.plot(
                x,
                y,
                marker,
                ms=2.5,
                mew=0,
                alpha=0.45,
                color=f"C{index}",
                label=f"_{condition}, each image",
            )
            axes.plot(
                np.nanmean(x),
                np.nanmean(y),
                marker,
                ms=7,
                mec="white",
                color=f"C{index}",
                label=words(condition) or "network",
                zorder=3,
            )
        # Beyond the number of modes every error is 0, so one far outlier must not set the scale.
        reach = 1.3 * float(results[self.serial]["points"].max())
        beyond = int((results[self.counts] > reach).sum())
        label = "number of points" + f" ({beyond} off the scale)" * (beyond > 0)
        axes.set(xlabel=label, ylabel=ERROR, xlim=(0, reach), ylim=(-0.02, 1.02))
        axes.legend(loc="upper right")
