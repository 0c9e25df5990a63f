"""Recognition by the nearest neighbour, with fair ties."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt

from neurosim import Array, Readout, Recordings, ResultName, SettingError, per_stimulus
from neurosim_plugins.invariance.pairs import OfIdentities, Pairs

# Queries at once, so that memory does not grow with the square of the number of stimuli.
_BATCH = 512


def chances_correct(codes: Array, pairs: Pairs) -> Array:
    """Return each query's chance of being matched with its own identity, if ties fall at random.

    It is NaN for a query whose identity has no other stimulus, since no answer could be right.
    """
    codes = codes - codes.mean(axis=0)
    known = codes[pairs.known]
    norms = np.einsum("ij,ij->i", known, known)
    chances = []
    for start in range(0, len(pairs.queries), _BATCH):
        batch = Pairs(pairs.identities, pairs.queries[start : start + _BATCH], pairs.known)
        distances = np.where(batch.itself, np.inf, norms - 2 * codes[batch.queries] @ known.T)
        # Equal distances come out of the product unequal by rounding.
        nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-11 * norms.max()
        right = (nearest & batch.same).sum(axis=1) / nearest.sum(axis=1)
        chances.append(np.where((batch.same & ~batch.itself).any(axis=1), right, np.nan))
    return np.concatenate(chances)


class _Recognition(OfIdentities):
    skip: NonNegativeInt = 0
    """Leave out this many of the code's first components."""

    def codes(self, recordings: Recordings) -> Array:
        codes = super().codes(recordings)
        if self.skip >= codes.shape[1]:
            raise SettingError("skip", f"the code has only {codes.shape[1]} components.")
        return codes[:, self.skip :]


class NearestNeighbour(_Recognition):
    """Accuracy of the nearest other stimulus, in Euclidean distance, with ties broken at random."""

    numbers = {"value": "recognition accuracy"}
    arrays = {"correct": "chance of a right match"}

    share: Annotated[float, Field(gt=0, le=1)] | None = None
    """Use only the code's first components: this many for each stimulus."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        codes, pairs = self.codes(recordings), self.pairs(recordings)
        if self.share:
            codes = codes[:, : max(round(self.share * len(codes)) - self.skip, 1)]
        correct = np.full(len(codes), np.nan)
        correct[pairs.queries] = chances_correct(codes, pairs)
        return {
            "value": np.nanmean(correct),
            "correct": per_stimulus(recordings[self.of], correct),
        }


class AccuracyCurve(_Recognition):
    """Nearest-neighbour accuracy against the number of a code's components that are used."""

    numbers = {}
    arrays = {"value": "recognition accuracy"}

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        codes, pairs = self.codes(recordings), self.pairs(recordings)
        counts = np.unique(np.linspace(1, codes.shape[1], 40).round().astype(int))
        accuracies = [np.nanmean(chances_correct(codes[:, :count], pairs)) for count in counts]
        return {"value": DataArray(accuracies, {"components": counts}, "components")}


class Load(Readout):
    """The number of identities in a recording, over its number of units."""

    numbers = {"value": "faces for each unit, F / N"}

    of: ResultName
    """The recording."""
    identity: str = "identity"
    """The label that says what each stimulus is of."""

    def measure(self, recordings: Recordings) -> float:
        identities = recordings.stimuli(self.of).distinct(self.identity)
        return len(identities) / recordings.final(self.of)[0].size
