"""Patterns of ±1, and the correlation of the attractors that they lead to."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from neurosim import Readout, Recordings, ResultName, SettingError, Shape, Source, Stimuli, reserve
from neurosim_plugins.invariance.correlation import standardised

_LAGS = range(1, 6)
_MAX_COMPLETE = 20


class Patterns(Source):
    """Patterns of ±1, with the label `index`."""

    count: PositiveInt = 13
    """How many patterns."""
    units: PositiveInt | None = None
    """The length of random patterns. By default there is a unit for each combination of signs,
    which makes the patterns exactly as independent as infinitely long ones."""
    seed: NonNegativeInt = 0
    """Picks random patterns."""

    def load(self, size: Shape | None) -> Stimuli:
        reserve(24 * self.count * (self.units or 1), f"{self.count:,} patterns")
        index = np.arange(self.count)
        if self.units:
            bits = np.random.default_rng(self.seed).integers(2, size=(self.count, self.units))
        elif self.count > _MAX_COMPLETE:
            raise SettingError("count", f'over {_MAX_COMPLETE} patterns need a number of "units".')
        else:
            bits = np.arange(2**self.count) >> index[:, None] & 1
        return Stimuli(2 * bits - 1, {"index": index}, credit="The patterns are generated.")


class RingCorrelation(Readout):
    """The correlation of the codes of stimuli, against how far apart they lie in a ring."""

    numbers = {f"at_{lag}": f"correlation of codes {lag} apart" for lag in _LAGS}
    arrays = {"curve": "correlation"}

    of: ResultName
    """The codes, in the ring's order."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        codes = standardised(recordings.final(self.of).values)
        matrix = codes @ codes.T
        index = np.arange(len(matrix))
        by_lag = np.array([matrix[index, (index + lag) % len(index)].mean() for lag in index])
        half = index[: len(index) // 2 + 1]
        curve = DataArray(by_lag[half], {"distance": half}, "distance")
        return {f"at_{lag}": by_lag[lag % len(index)] for lag in _LAGS} | {"curve": curve}
