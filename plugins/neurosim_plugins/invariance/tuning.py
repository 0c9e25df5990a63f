"""Single units: their tuning to pose, and what drives them."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import PositiveInt

from neurosim import ConnectionName, Readout, Recordings, ResultName, SettingError, unit_dimensions


class PoseTuning(Readout):
    """Units' responses to their preferred face and to the others, against pose.

    The examples are the units that are most often active, each for a different face.
    """

    numbers = {"breadth": "share of its preferred face's views for which an active unit is active"}
    arrays = {"preferred": "response", "others": "response"}

    of: ResultName
    """The units' graded responses."""
    active: ResultName
    """The same units' output, which is not zero where they are active."""
    examples: PositiveInt = 5
    """How many units' curves to keep."""
    identity: str = "identity"
    """The label that says whose face it is."""
    pose: str = "pose"
    """The label that gives the pose, as a number."""

    def check(self, recordings: Recordings) -> None:
        recordings.stimuli(self.of).complete(self.identity)
        recordings.stimuli(self.of).numbers(self.pose)

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        stimuli = recordings.stimuli(self.of)
        responses, active = (recordings.final(name).values for name in (self.of, self.active))
        if responses.shape != active.shape:
            raise SettingError("active", f'"{self.active}" and "{self.of}" differ in shape.')
        responses, active = (
            responses.reshape(len(stimuli), -1),
            active.reshape(len(stimuli), -1) != 0,
        )
        names, faces = np.unique(stimuli.texts(self.identity), return_inverse=True)
        poses, at = np.unique(stimuli.numbers(self.pose), return_inverse=True)
        shares = np.array([active[faces == face].mean(axis=0) for face in range(len(names))])
        preferred, breadths = shares.argmax(axis=0), shares.max(axis=0)
        ranked = np.argsort(-breadths, kind="stable")
        firsts = np.sort(np.unique(preferred[ranked], return_index=True)[1])
        units = ranked[firsts[: self.examples]]

        def curves(own: bool) -> DataArray:
            # Each (stimulus, example) pair that counts, at each pose.
            weights = ((faces[:, None] == preferred[units]) == own) * (
                at == np.arange(len(poses))[:, None]
            )[..., None]
            counts = weights.sum(axis=1)
            means = (weights * responses[:, units]).sum(axis=1) / np.where(counts, counts, np.nan)
            coordinates = {
                "pose": ("pose", poses, {"units": "degrees"}),
                "unit": ("example", units),
                "face": ("example", names[preferred[units]]),
            }
            return DataArray(means.T, coordinates, ("example", "pose"))

        breadth = breadths[breadths > 0].mean() if breadths.any() else 0
        return {"breadth": breadth, "preferred": curves(True), "others": curves(False)}


class UnitFields(Readout):
    """For the example units of a `pose_tuning` readout: their weights, and their best stimuli."""

    numbers = {}
    arrays = {"weights": "weight", "best": "mean of the stimuli for which the unit is active"}

    units: ResultName
    """The `preferred` output of a `pose_tuning` readout."""
    active: ResultName
    """The units' output, which is not zero where they are active."""
    of: ConnectionName
    """A connection into the units."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        if "unit" not in recordings[self.units].coords:
            raise SettingError("units", f'"{self.units}" is not from a pose_tuning readout.')
        units, images = (
            recordings[self.units]["unit"].values,
            recordings.stimuli(self.active).images,
        )
        active = recordings.final(self.active).values.reshape(len(images), -1)[:, units] != 0
        best = np.tensordot(active / np.maximum(active.sum(axis=0), 1), images, (0, 0))
        shape = recordings.shapes(self.of)[1]
        weights = recordings.weights(self.of).rows(units).reshape(-1, *shape)
        return {
            "weights": DataArray(weights, dims=("example", *unit_dimensions(shape))),
            "best": DataArray(best, dims=("example", *unit_dimensions(images.shape[1:]))),
        }
