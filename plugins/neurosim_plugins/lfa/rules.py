"""The fitted rules that give a circuit K, P and P's diagonal."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, NonNegativeFloat, PositiveInt

from neurosim import Activity, Array, Dense, LowRank, Rule, Shape, shared
from neurosim_plugins.lfa.modes import Modes, check_count, find_modes


class _FromModes(Rule):
    modes: Annotated[PositiveInt | None, BeforeValidator(lambda n: None if n == "all" else n)]
    """The number of modes N, or `all` that the ensemble spans."""

    def check(self, count: int, shape: Shape) -> None:
        check_count(self.modes or 1, count, math.prod(shape))

    def find(self, activity: Activity) -> Modes:
        return shared(find_modes, activity.values.reshape(len(activity.values), -1), self.modes)


class Kernel(_FromModes):
    """A kernel of Local Feature Analysis (Penev & Atick 1996), as low-rank weights."""

    kind = "lfa"

    power: float = 1
    """The n of K⁽ⁿ⁾: 1 for K, 0 for P, and -1 to reconstruct an image from its output."""
    noise: NonNegativeFloat = 0
    """The noise n of the filter F = λ / (λ + n²), in the activity's own units."""

    def fit(self, activity: Activity) -> LowRank:
        return self.find(activity).kernel(self.power, self.noise)


class GlobalModes(_FromModes):
    """The global code that LFA starts from: one unit for each mode of the uncentred ensemble."""

    kind = "lfa_modes"

    power: float = 0
    """0 for the principal components' coefficients, or 1 to whiten them as K does."""
    noise: NonNegativeFloat = 0
    """The noise n of the filter F = λ / (λ + n²), in the activity's own units."""

    def fit(self, activity: Activity) -> Dense:
        modes = self.find(activity)
        return Dense(np.ascontiguousarray((modes.basis * modes.gains(self.power, self.noise)).T))


class Diagonal(_FromModes):
    """Gives each unit of a layer pxx: its own entry P(x, x) of the output's correlation."""

    kind = "lfa_diagonal"
    variables = ("pxx",)

    def fit(self, activity: Activity) -> dict[str, Array]:
        basis = self.find(activity).basis
        # A pixel that is blank in every image has none, and circuits divide by it.
        return {"pxx": np.maximum(np.einsum("xn,xn->x", basis, basis), 1e-12)}
