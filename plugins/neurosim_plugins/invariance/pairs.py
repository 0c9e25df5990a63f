"""Which stimuli a measure asks about, and which it compares them with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from neurosim import Array, InputError, NothingToMeasure, Readout, Recordings, ResultName


@dataclass(frozen=True)
class Pairs:
    identities: Array
    # Indices of the stimuli asked about, and of those that they are compared with.
    queries: Array
    known: Array

    @property
    def same(self) -> Array:
        return np.asarray(self.identities[self.queries, None] == self.identities[self.known])

    @property
    def itself(self) -> Array:
        return np.asarray(self.queries[:, None] == self.known)


class OfIdentities(Readout):
    of: ResultName
    """The code: a recording, or the `code` of another readout."""
    identity: str = "identity"
    """The label that says what each stimulus is of."""
    queries: Literal["all", "test", "held_out"] = "all"
    """`all` compares all stimuli with each other. `test` compares the test part with the training
    part, and `held_out` does so in each fold."""

    @property
    def held_out(self) -> bool:
        return self.queries == "held_out"

    def check(self, recordings: Recordings) -> None:
        stimuli = recordings.stimuli(self.of)
        counts = np.unique(stimuli.complete(self.identity), return_counts=True)[1]
        if len(counts) < 2:
            raise InputError(
                f"the data has only one {self.identity}, so there is nothing to tell apart."
            )
        if counts.max() < 2:
            raise InputError(f"each {self.identity} has only one stimulus, so none can be matched.")
        if self.queries == "test":
            self.pairs(recordings)

    def pairs(self, recordings: Recordings) -> Pairs:
        stimuli = recordings.stimuli(self.of)
        identities = np.unique(stimuli.texts(self.identity), return_inverse=True)[1]
        if self.queries == "all":
            return Pairs(identities, *[np.arange(len(stimuli))] * 2)
        parts = np.char.lower(stimuli.texts("part"))
        pairs = Pairs(identities, np.flatnonzero(parts == "test"), np.flatnonzero(parts == "train"))
        if not pairs.same.any():
            raise NothingToMeasure(
                f"no {self.identity} has stimuli in both the test and the training part."
            )
        return pairs

    def codes(self, recordings: Recordings) -> Array:
        values = recordings.final(self.of).values
        return values.reshape(len(values), -1).astype(float)
