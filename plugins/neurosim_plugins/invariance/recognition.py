"""Recognition by the nearest neighbour, with fair ties."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from neurosim import Array, Readout, Recordings, ResultName, SettingError, per_stimulus
from neurosim_plugins.invariance.pairs import OfIdentities, Pairs

# Queries at once, so that memory does not grow with the square of the number of stimuli.
_BATCH = 512

Metric = Literal["euclidean", "cityblock"]


def chances_correct(
    codes: Array, pairs: Pairs, metric: Metric = "euclidean", among: Array | None = None
) -> Array:
    """Return each query's chance of being matched with its own identity, if ties fall at random.

    It is NaN for a query whose identity has no other stimulus, since no answer could be right.
    The known stimuli's codes are taken from `among`, if it is given.
    """
    middle = codes.mean(axis=0)
    codes, known = codes - middle, (codes if among is None else among)[pairs.known] - middle
    norms = np.einsum("ij,ij->i", known, known)
    chances = []
    for start in range(0, len(pairs.queries), _BATCH):
        batch = Pairs(pairs.identities, pairs.queries[start : start + _BATCH], pairs.known)
        if metric == "cityblock":
            from scipy.spatial.distance import cdist

            distances = cdist(codes[batch.queries], known, metric)
            rounding = 1e-11 * distances.max()
        else:
            distances, rounding = norms - 2 * codes[batch.queries] @ known.T, 1e-11 * norms.max()
        distances[batch.itself] = np.inf
        # Equal distances come out of the product unequal by rounding.
        nearest = distances <= distances.min(axis=1, keepdims=True) + rounding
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
    """Accuracy of the nearest other stimulus, with ties broken at random."""

    numbers = {"value": "recognition accuracy"}
    arrays = {"correct": "chance of a right match"}

    share: Annotated[float, Field(gt=0, le=1)] | None = None
    """Use only the code's first components: this many for each stimulus."""
    metric: Metric = "euclidean"
    """`cityblock` sums the differences' sizes, so that a few large ones count for less."""
    among: ResultName | None = None
    """Another code of the same stimuli in which to look, such as that of unoccluded ones."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        codes, pairs = self.codes(recordings), self.pairs(recordings)
        if self.share:
            codes = codes[:, : max(round(self.share * len(codes)) - self.skip, 1)]
        among = None
        if self.among:
            if recordings.final(self.among).shape != recordings.final(self.of).shape:
                raise SettingError("among", f'"{self.among}" and "{self.of}" differ in shape.')
            among = self.model_copy(update={"of": self.among}).codes(recordings)
            among = among[:, : codes.shape[1]]
        correct = np.full(len(codes), np.nan)
        correct[pairs.queries] = chances_correct(codes, pairs, self.metric, among)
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
