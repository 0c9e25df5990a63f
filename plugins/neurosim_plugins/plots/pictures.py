"""Layers' activity and receptive fields, as pictures."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from pydantic import PositiveInt

from neurosim import Array, Figure, ResultName, Results, Several, as_picture, spaced
from neurosim_plugins.plots.selecting import Labelled, one_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import SubFigure
    from matplotlib.image import AxesImage
    from xarray import DataArray

# Of the whole row of tiles, and of one, in inches.
_ROW_WIDTH, _TILE_WIDTH = 8.0, 1.7
# Colours saturate below the peak of a field, or its shape would be too faint to see.
FIELD_REACH = 0.5


def stimuli_of(results: Results, name: str, condition: str = "") -> DataArray:
    """Return one point's final values of a result, as (stimulus, *layer shape)."""
    array = one_point(results[name], condition)
    array = array.isel(time=-1) if "time" in array.dims else array
    return array if "stimulus" in array.dims else array.expand_dims("stimulus")


def grid_size(rows: int, columns: int, picture: Array, extra: float = 0.4) -> tuple[float, float]:
    height, width = as_picture(picture).shape
    tile = min(_TILE_WIDTH, _ROW_WIDTH / columns)
    return tile * columns + 0.2, rows * tile * min(max(height / width, 0.2), 2) + extra


def tiles(canvas: SubFigure, rows: int, columns: int) -> Any:
    grid = canvas.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    return grid


def show(axes: Axes, values: Array, scale: Array | None = None, signed: bool = False) -> AxesImage:
    """Draw grey levels over the range of `scale`, or signed values centred on zero."""
    picture, scale = as_picture(values), values if scale is None else scale
    aspect: Any = "auto" if len(picture) == 1 else None
    if not signed:
        return axes.imshow(picture, cmap="gray", vmin=scale.min(), vmax=scale.max(), aspect=aspect)
    reach = float(np.abs(scale).max()) or 1
    return axes.imshow(picture, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect=aspect)


class Images(Figure):
    """Layers' activity as pictures: a column for each result, and a row for each stimulus."""

    of: Labelled
    """The results to show: a name, a list, or a mapping from titles to names."""
    stimuli: PositiveInt = 3
    """How many stimuli to show, spread evenly over the phase's."""
    same_scale: Several[ResultName] = ()
    """Results to draw in grey, on one scale. Any other with both signs is centred on zero."""

    @classmethod
    def suggest(cls, results: Results) -> Mapping[str, Mapping[str, Any]]:
        return {
            f"{name} images": {"of": name, "caption": f"{name}, at the end of some stimuli."}
            for name, array in results.items()
            if "/" in name and "row" in array.dims
        }

    def _columns(self, results: Results) -> dict[str, Array]:
        arrays = {name: stimuli_of(results, name).values for name in self.of.values()}
        return {name: values[spaced(len(values), self.stimuli)] for name, values in arrays.items()}

    def size(self, results: Results) -> tuple[float, float]:
        columns = list(self._columns(results).values())
        return grid_size(max(map(len, columns)), len(self.of), columns[0][0], 0.9)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        columns = self._columns(results)
        grid = tiles(canvas, max(map(len, columns.values())), len(self.of))
        for column, (title, name) in zip(grid.T, self.of.items(), strict=True):
            values = scale = columns[name]
            if name in self.same_scale:
                scale = np.concatenate(
                    [columns[n].ravel() for n in self.same_scale if n in columns]
                )
            signed = name not in self.same_scale and values.min() < 0
            images = [show(axes, v, scale, signed) for axes, v in zip(column, values, strict=False)]
            column[0].set_title(title)
            canvas.colorbar(
                images[0], ax=list(column), location="bottom", shrink=0.8, pad=0.02, aspect=14
            )


class Gallery(Figure):
    """A row of a result's first pictures, such as basis images, each on its own scale."""

    of: ResultName
    """A result with pictures along its first dimension."""
    count: PositiveInt = 6
    """How many to show."""

    def size(self, results: Results) -> tuple[float, float]:
        pictures = one_point(results[self.of]).values[: self.count]
        return grid_size(1, len(pictures) + 1, pictures[0], 0.7)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        pictures = one_point(results[self.of])[: self.count]
        row, signed = tiles(canvas, 1, len(pictures))[0], bool(pictures.min() < 0)
        for axes, picture, label in zip(
            row, pictures.values, pictures[pictures.dims[0]].values, strict=True
        ):
            image = show(axes, picture / (np.abs(picture).max() or 1), np.array([0, 1]), signed)
            axes.set_xlabel(f"{pictures.dims[0]} {label}")
        canvas.colorbar(
            image, ax=list(row), label="value / largest", pad=0.02, shrink=0.8, aspect=10
        )


def draw_fields(
    canvas: SubFigure,
    rows: Mapping[str, DataArray],
    locate: Callable[[DataArray], tuple[int, int] | None],
    paint: Callable[[Axes, Array], ScalarMappable],
) -> Axes:
    """Return the key, which still needs its picture.

    `locate` gives a field's (x, y) on the key, and `paint` draws one whose largest size is 1.
    """
    from matplotlib.patheffects import withStroke

    first = next(iter(rows.values()))
    sides = canvas.subfigures(1, 2, squeeze=False, width_ratios=[1.5, len(first) + 0.7])[0]
    key, grid = tiles(sides[0], 1, 1)[0, 0], tiles(sides[1], len(rows), len(first))
    key.set_title("places")
    outline = [withStroke(linewidth=2, foreground="white")]
    for letter, axes, field in zip(ascii_lowercase, grid[0], first, strict=False):
        axes.set_title(f"{letter}  {field['place'].item()}")
        if place := locate(field):
            key.plot(*place, "o", color="C1", mec="white")
            key.annotate(
                letter,
                place,
                (4, 2),
                textcoords="offset points",
                weight="bold",
                path_effects=outline,
            )
    for row, (label, fields) in zip(grid, rows.items(), strict=True):
        row[0].set_ylabel(label, size=10)
        for axes, values in zip(row, fields.values, strict=False):
            colours = paint(axes, values / (np.abs(values).max() or 1))
    sides[1].colorbar(
        colours, ax=grid, label="weight / largest", extend="both", pad=0.02, shrink=0.85
    )
    return cast("Axes", key)


class FieldMaps(Figure):
    """The receptive fields from `fields` readouts, beside a picture that shows their places."""

    of: Labelled
    """The `fields` output of each readout, one for each row."""
    over: ResultName
    """The picture on which the places are marked, such as a mean image."""

    def size(self, results: Results) -> tuple[float, float]:
        fields = one_point(results[next(iter(self.of.values()))]).values
        return grid_size(len(self.of), len(fields) + 2, fields[0], 0.5)

    def draw(self, canvas: SubFigure, results: Results) -> None:
        def locate(field: DataArray) -> tuple[int, int] | None:
            flat = "at_row" in field.coords and field.ndim == 2
            return (int(field["at_column"]), int(field["at_row"])) if flat else None

        rows = {label: one_point(results[name]) for label, name in self.of.items()}
        reach = np.array(FIELD_REACH)
        key = draw_fields(canvas, rows, locate, lambda axes, field: show(axes, field, reach, True))
        show(key, stimuli_of(results, self.over).values[0])
