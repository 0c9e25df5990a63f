"""Fields on cylindrical radius maps, painted on the head that the map describes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveFloat

from neurosim import Array, Figure, InputError, ResultName, Results, describe_shape
from neurosim_plugins.plots.pictures import FIELD_REACH, draw_fields, stimuli_of
from neurosim_plugins.plots.selecting import Labelled, one_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from xarray import DataArray

_PICTURE_ROWS, _FINER = 400, 3
_LAMP = np.array([-0.4, 0.45, 0.8])


def view(radius: Array, height: float, turn: float) -> tuple[Array, Array]:
    """Look at a radius map's surface, turned by some degrees to the picture's left.

    Return each pixel's (row, column) in the map, and its brightness. Both are NaN off the surface.
    """
    from scipy.ndimage import map_coordinates

    from neurosim_plugins.heads.raster import draw_mesh

    rows, columns = radius.shape
    at = np.array(
        np.meshgrid(
            np.linspace(0, rows - 1, _FINER * rows),
            np.linspace(-0.5, columns - 0.5, _FINER * columns),
            indexing="ij",
        )
    )
    wrapped = np.pad(radius, [(0, 0), (3, 3)], mode="wrap")
    smooth = map_coordinates(wrapped, [at[0], at[1] + 3], order=3, mode="nearest")
    angle = np.pi * ((2 * at[1] + 1) / columns - 1) - math.radians(turn)
    points = np.array(
        [smooth * np.sin(angle), -at[0] * height / (rows - 1), smooth * np.cos(angle)]
    )
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2), axis=0)
    normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-30)
    light = 0.35 + 0.65 * np.maximum(np.tensordot(_LAMP / np.linalg.norm(_LAMP), normals, 1), 0)
    scale = (_PICTURE_ROWS - 1) / max(height, np.ptp(points[0]))
    seen = np.array([points[0] - points[0].min(), -points[1], points[2]]) * scale
    size = math.ceil(seen[1].max()) + 1, math.ceil(seen[0].max()) + 1
    pictures = np.full((3, *size), np.nan, np.float32)
    for picture, levels in zip(pictures, [*at, light], strict=True):
        nearness = np.full(size, -1e9, np.float32)
        draw_mesh(*seen.astype(np.float32), levels.astype(np.float32), picture, nearness)
    return pictures[:2], pictures[2]


class HeadFields(Figure):
    """The fields of `fields` readouts on a shaded head, for stimuli that are radius maps.

    A map's rows run downwards, and its columns all the way round, with the nose in the middle.
    """

    of: Labelled
    """The `fields` output of each readout, one for each row."""
    over: ResultName
    """The radius map to paint on, such as the mean one."""
    height: PositiveFloat = 22.5
    """The distance from the map's first row to its last, in the units of the radius."""
    turn: float = Field(25, ge=-180, le=180)
    """Degrees by which the nose points to the picture's left."""

    def size(self, results: Results) -> tuple[float, float]:
        places = len(one_point(results[next(iter(self.of.values()))]))
        return 8.4, len(self.of) * min(7.4 / (places + 1.4), 2) + 0.4

    def draw(self, canvas: SubFigure, results: Results) -> None:
        from matplotlib import colormaps
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize
        from scipy.ndimage import map_coordinates

        radius = stimuli_of(results, self.over).values[0]
        if radius.ndim != 2 or min(radius.shape) < 2 or radius.max() <= 0:
            raise InputError(
                f'"{self.over}" is not a map of radii by height and angle: it is '
                f"{describe_shape(radius.shape)}, and at most {radius.max():g}."
            )
        at, light = view(radius, self.height, self.turn)
        scale = ScalarMappable(Normalize(-FIELD_REACH, FIELD_REACH), colormaps["RdBu_r"])

        def paint(axes: Axes, field: Array) -> ScalarMappable:
            values = map_coordinates(field, np.nan_to_num(at), order=1, mode="nearest")
            colours = scale.to_rgba(values)[..., :3] * light[..., None]
            axes.imshow(np.nan_to_num(colours, nan=1).clip(0, 1), interpolation="antialiased")
            return scale

        def locate(field: DataArray) -> tuple[int, int] | None:
            misses = np.hypot(at[0] - int(field["at_row"]), at[1] - int(field["at_column"]))
            y, x = np.unravel_index(np.nanargmin(misses), misses.shape)
            # A place on the far side gets no mark.
            return (int(x), int(y)) if misses[y, x] < 1 else None

        rows = {label: one_point(results[name]) for label, name in self.of.items()}
        paint(draw_fields(canvas, rows, locate, paint), np.zeros(radius.shape))
