"""The correlation between codes, against the change of pose between their stimuli."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim import Array, NothingToMeasure, Recordings
from neurosim_plugins.invariance.pairs import OfIdentities


def standardised(codes: Array) -> Array:
    """Return codes whose products are Pearson's correlations. A constant one gives 0."""
    codes = codes.reshape(len(codes), -1).astype(float)
    centred = codes - codes.mean(axis=1, keepdims=True)
    norms = np.where(np.ptp(codes, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
    return np.asarray(centred / norms[:, None])


def _by_pose(codes: Array, poses: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Return the poses of some stimuli, and for each the number and the sum of their codes."""
    found, which, counts = np.unique(poses[chosen], return_inverse=True, return_counts=True)
    np.add.at(sums := np.zeros((len(found), codes.shape[1])), which, codes[chosen])
    return found, counts, sums


def _apart(first: Array, second: Array) -> Array:
    return np.asarray(np.abs(first[:, None] - second).round(6).ravel())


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
        codes = standardised(self.codes(recordings))
        changes = np.unique(_apart(*(np.unique(poses[x]) for x in (pairs.queries, pairs.known))))

        def totals(queries: Array, known: Array) -> Array:
            """Sum the correlations and count the pairs, by change. No pair need be made."""
            ours, theirs = (_by_pose(codes, poses, chosen) for chosen in (queries, known))
            which = np.searchsorted(changes, _apart(ours[0], theirs[0]))
            parts = ours[2] @ theirs[2].T, np.outer(ours[1], theirs[1])
            return np.array([np.bincount(which, part.ravel(), len(changes)) for part in parts])

        def mean(total: Array) -> Array:
            return np.asarray(total[0] / np.where(total[1], total[1], np.nan))

        own, itself = np.zeros((2, 2, len(changes)))
        for identity in np.unique(pairs.identities):
            own += totals(
                *(x[pairs.identities[x] == identity] for x in (pairs.queries, pairs.known))
            )
        both = np.intersect1d(pairs.queries, pairs.known)
        itself[:, 0] = (codes[both] ** 2).sum(), len(both)
        same, different = mean(own - itself), mean(totals(pairs.queries, pairs.known) - own)
        # An image is paired with itself only for want of a second one in the same pose.
        same = np.where(np.isnan(same), mean(itself), same)
        if np.isnan(different).all():
            raise NothingToMeasure("there are no two different faces to compare.")
        axis = {"change": ("change", changes, {"long_name": "change of pose", "units": "degrees"})}
        return {
            "same_widest": same[np.isfinite(same)][-1],
            "different_widest": different[np.isfinite(different)][-1],
            "same": DataArray(same, axis, "change"),
            "different": DataArray(different, axis, "change"),
        }
