"""The shape that a connection's fields share, where the ensemble is alike in all places."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pydantic import PositiveInt

from neurosim import ConnectionName, Readout, Recordings, SettingError, spaced, unit_dimensions

_MOST_UNITS = 400


class FieldProfile(Readout):
    """A connection's mean field about each unit's own place, and its fall with distance."""

    numbers = {
        "surround": "sum of the weights about the centre, over the centre's",
        "own_share": "share of a field's power at its own unit; 1 for a delta",
        "likeness": "mean cosine between a field and the mean field",
    }
    arrays = {"field": "weight / the centre's", "profile": "weight / the centre's"}

    of: ConnectionName
    """A connection between two layers of the same shape."""
    reach: PositiveInt = 4
    """How far to look from the centre. Units nearer than this to an edge are left out."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        weights, (shape, pre) = recordings.weights(self.of), recordings.shapes(self.of)
        if shape != pre:
            raise SettingError("of", f'"{self.of}" joins layers of different shapes.')
        if 2 * self.reach >= min(shape):
            raise SettingError("reach", f"no unit is {self.reach} or more from every edge.")
        window = (2 * self.reach + 1,) * len(shape)
        offsets = np.indices(window).reshape(len(shape), -1) - self.reach
        centres = np.indices(np.subtract(shape, 2 * self.reach).tolist()).reshape(len(shape), -1)
        centres = centres[:, spaced(centres.shape[1], _MOST_UNITS)] + self.reach
        about = np.ravel_multi_index(tuple(centres[..., None] + offsets[:, None]), shape)
        middle = math.prod(window) // 2
        rows = weights.rows(about[:, middle])
        fields = np.take_along_axis(rows, about, axis=1)
        # A masked unit has no field.
        used = np.abs(fields[:, middle]) > 1e-12 * np.abs(fields).max()
        if not used.any():
            raise SettingError("of", f'the units of "{self.of}" give their own place no weight.')
        rows, fields = rows[used], fields[used]
        mean = fields.mean(axis=0) / fields[:, middle].mean()
        distances = np.linalg.norm(offsets, axis=0).round(3)
        rings = np.unique(distances[distances <= self.reach])
        cosines = fields @ mean / np.linalg.norm(fields, axis=1) / np.linalg.norm(mean)
        return {
            "surround": mean[distances <= self.reach].sum() - 1,
            "own_share": np.mean(fields[:, middle] ** 2 / np.square(rows).sum(axis=1)),
            "likeness": cosines.mean(),
            "field": DataArray(mean.reshape(window), dims=unit_dimensions(shape)),
            "profile": DataArray(
                [mean[distances == ring].mean() for ring in rings], {"distance": rings}, "distance"
            ),
        }
