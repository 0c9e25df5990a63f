"""The correlation between codes, against the change of pose between their stimuli."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim import Array, InputError, Recordings
from neurosim_plugins.invariance.pairs import OfIdentities


def correlations(codes: Array) -> Array:
    """Return Pearson's correlation of each pair of codes, which is 0 if either is constant."""
    codes = codes.reshape(len(codes), -1).astype(float)
    centred = codes - codes.mean(axis=1, keepdims=True)
    norms = np.where(np.ptp(codes, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
    centred /= norms[:, None]
    return np.asarray(centred @ centred.T)


class PoseCorrelation(OfIdentities):
    """The mean correlation between codes of the same and of different faces, by change of pose."""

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
        same = pairs.same.ravel()
        counts, sums = (
            np.array(
                [np.bincount(which[kept], values[kept], len(changes)) for kept in (same, ~same)]
            )
            for values in (np.ones(matrix.size), matrix.ravel())
        )
        # Only where both kinds of pair exist, which they need not if some faces lack a pose.
        if not (both := counts.all(axis=0)).any():
            raise InputError("no change of pose occurs both within one face and between two.")
        means = sums[:, both] / counts[:, both]
        axis = {
            "change": ("change", changes[both], {"long_name": "change of pose", "units": "degrees"})
        }
        return {
            "same_widest": means[0, -1],
            "different_widest": means[1, -1],
            "same": DataArray(means[0], axis, "change"),
            "different": DataArray(means[1], axis, "change"),
        }
