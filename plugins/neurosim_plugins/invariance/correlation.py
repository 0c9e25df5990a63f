"""The correlation between codes, against the change of pose between their stimuli."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim import Array, NothingToMeasure, Recordings
from neurosim_plugins.invariance.pairs import OfIdentities


def correlations(codes: Array) -> Array:
    """Return Pearson's correlation of each pair of codes, which is 0 if either is constant."""
    codes = codes.reshape(len(codes), -1).astype(float)
    centred = codes - codes.mean(axis=1, keepdims=True)
    norms = np.where(np.ptp(codes, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
    centred /= norms[:, None]
    return np.asarray(centred @ centred.T)


class PoseCorrelation(OfIdentities):
    """The mean correlation between codes of the same and of different faces, by change of pose.

    In a fold, the widest change is that fold's own. Use the curves for held-out poses.
    """

    numbers = {
        "same_widest": "same face, at the widest change of pose",
        "different_widest": "different faces, at the widest change of pose",
    }
    arrays = {"same": "correlation", "different": "correlation"}

    pose: str = "pose"
    """The label that gives the pose, as a number."""

    def check(self, recordings: Recordings) -> None:
        super().check(recordings)
        recordings.stimuli(self.of).numbers(self.pose)

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        pairs, poses = self.pairs(recordings), recordings.stimuli(self.of).numbers(self.pose)
        matrix = correlations(self.codes(recordings))[np.ix_(pairs.queries, pairs.known)]
        apart = np.abs(poses[pairs.queries, None] - poses[pairs.known]).round(6)
        changes, which = np.unique(apart.ravel(), return_inverse=True)

        def mean(chosen: Array) -> Array:
            counts, sums = (
                np.bincount(which[chosen.ravel()], values[chosen], len(changes))
                for values in (np.ones_like(matrix), matrix)
            )
            return np.asarray(sums / np.where(counts, counts, np.nan))

        # An image is paired with itself only for want of a second one in the same pose.
        same, different = mean(pairs.same & ~pairs.itself), mean(~pairs.same)
        same = np.where(np.isnan(same), mean(pairs.itself), same)
        if np.isnan(different).all():
            raise NothingToMeasure("there are no two different faces to compare.")
        axis = {"change": ("change", changes, {"long_name": "change of pose", "units": "degrees"})}
        return {
            "same_widest": same[np.isfinite(same)][-1],
            "different_widest": different[np.isfinite(different)][-1],
            "same": DataArray(same, axis, "change"),
            "different": DataArray(different, axis, "change"),
        }
