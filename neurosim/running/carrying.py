"""Starting a phase from the states that the one before it ended with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from neurosim.arrays import Array
from neurosim.stimuli.selection import Presentations


@dataclass(frozen=True)
class States:
    """Each state, as (stimuli, units), and each stimulus's steps since the last reset."""

    values: Mapping[str, Array]
    clocks: Array

    def take(self, indices: Array) -> States:
        return States({name: x[indices] for name, x in self.values.items()}, self.clocks[indices])


def sequence_ends(presentations: Presentations, count: int) -> Array:
    """Return, for each stimulus, the one that its sequence last ended with."""
    last = np.append(np.flatnonzero(presentations.resets)[1:], len(presentations.resets)) - 1
    ends = np.zeros(count, np.int64)
    ends[presentations.stimuli] = presentations.stimuli[last][np.cumsum(presentations.resets) - 1]
    return ends


def carried(ending: States, before: Array, shown: Array) -> States:
    """Each stimulus goes on from its own ending. A new one follows the only sequence there was."""
    return ending.take(np.searchsorted(before, shown).clip(max=len(before) - 1))
