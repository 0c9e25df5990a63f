"""A sheet of units as a mesh in the plane of its first two inputs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim import ConnectionName, Figure, Readout, Recordings, ResultName, Results, SettingError
from neurosim_plugins.plots.selecting import one_point

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Folds(Readout):
    """The share of a map's triangles that lie face down: a half at random, and 0 if unfolded."""

    numbers = {"value": "share of the mesh that is folded over"}
    arrays = {"mesh": "weight"}

    of: ResultName
    """Recorded weights into a sheet."""
    connection: ConnectionName
    """Their connection."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        sheet, weights = recordings.shapes(self.connection)[0], recordings[self.of]
        if len(sheet) != 2 or weights.dims != ("post", "pre") or weights.shape[1] < 2:
            raise SettingError(
                "of", f'"{self.of}" is not weights from 2 or more inputs to a sheet.'
            )
        mesh = weights.values[:, :2].reshape(*sheet, 2)
        at = mesh[..., 0] + 1j * mesh[..., 1]
        corners = [(at[:-1, :-1], at[1:, :-1], at[:-1, 1:]), (at[1:, 1:], at[:-1, 1:], at[1:, :-1])]
        up = np.mean([((b - a).conj() * (c - a)).imag > 0 for a, b, c in corners])
        return {"value": min(up, 1 - up), "mesh": DataArray(mesh, dims=("row", "column", "input"))}


class Mesh(Figure):
    """A map's units at their weights, each joined to its neighbours."""

    of: ResultName
    """The `mesh` of a `folds` readout."""

    def size(self, results: Results) -> tuple[float, float]:
        return 2.8, 2.9

    def draw(self, canvas: SubFigure, results: Results) -> None:
        axes, mesh = canvas.subplots(), one_point(results[self.of]).values
        for lines in (mesh, mesh.swapaxes(0, 1)):
            axes.plot(lines[..., 0], lines[..., 1], ".-", color="C0", lw=0.7, ms=3)
        axes.set(xlabel="weight from input 0", ylabel="weight from input 1", aspect="equal")
