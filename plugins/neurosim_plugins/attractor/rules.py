"""Hebb's rule, and Griniasty's, which also links each pattern to the next."""

from __future__ import annotations

import numpy as np

from neurosim import Activity, Dense, LowRank, Name, Operator, Rule


class Hebb(Rule):
    """Hebb's rule: each weight grows by the product of its two units' activities.

    On a running average, it is Hebb plus trace (Bartlett & Sejnowski 1997, eq. 3).
    """

    eta: float = 1
    """The learning rate."""
    baseline: float = 0
    """Taken from both activities, usually their mean."""
    variable: Name = "rate"
    """The variable of both layers that counts as their activity."""

    @property
    def equations(self) -> str:  # type: ignore[override]
        return (
            f"w <- w + eta * (post.{self.variable} - baseline) * (pre.{self.variable} - baseline)"
        )


class Griniasty(Rule):
    """Hebb's rule plus a link between successive patterns (Griniasty, Tsodyks & Amit 1993).

    W = (1/N) Σ [ξ ξᵀ + a (ξ ξ′ᵀ + ξ′ ξᵀ)], where ξ′ follows ξ in a sequence.
    """

    a: float = 0.7
    """The strength of the link."""
    baseline: float = 0
    """Taken from the activity to give ξ, usually its mean."""
    ring: bool = False
    """Link the last pattern of each sequence to its first."""

    def fit(self, activity: Activity) -> Operator:
        patterns = activity.values.reshape(len(activity.values), -1) - self.baseline
        count, units = patterns.shape
        first = np.flatnonzero(activity.starts)
        last = np.append(first[1:], count) - 1
        before = np.flatnonzero(~activity.starts[1:])
        after = before + 1
        if self.ring:
            before, after = (
                np.append(before, last[last > first]),
                np.append(after, first[last > first]),
            )
        linked = patterns.copy()
        np.add.at(linked, before, self.a * patterns[after])
        np.add.at(linked, after, self.a * patterns[before])
        weights = LowRank(linked.T / units, patterns.T)
        return weights if 2 * count < units else Dense(weights.matrix())
