"""Competitive Hebbian learning, and the anti-Hebbian inhibition that prepares its input."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from neurosim import Activity, LowRank, Name, Rule

Share = Annotated[float, Field(ge=0, le=1)]


class Competitive(Rule):
    """Competitive Hebbian learning (Rumelhart & Zipser 1985), with leaky losers.

    A unit's weights move towards the input over its sum, so weights that sum to one stay so. The
    layer picks the winners. For trace learning it picks them from a running average of its drive.
    """

    alpha: Share = 0.05
    """The winners' learning rate."""
    losers: Share = 0.1
    """The other units' learning rate, as a share of the winners'."""
    winners: Name = "rate"
    """The target's variable that is 1 for a winner."""

    @property
    def equations(self) -> str:  # type: ignore[override]
        # A blank stimulus teaches nothing.
        rate = f"(sum(pre) > 0) * alpha * where(post.{self.winners}, 1, losers)"
        return f"w <- w + {rate} * (pre / max(sum(pre), 1e-30) - w)"


class Decorrelate(Rule):
    """Anti-Hebbian weights that predict the strong, shared part of a layer's activity.

    Subtract their output from the activity, and its strong components fall to the level ε. The
    weights are I − (I + C / ε)^(−1/2), where C sums the outer products of the activity, which
    should be centred. They are low-rank.
    """

    level: PositiveFloat = 1
    """ε, as a share of the mean power of one stimulus. Weaker components stay as they are."""
    changes: bool = False
    """Use the change from each stimulus to the next in a sequence, which leaves what is slow."""

    def fit(self, activity: Activity) -> LowRank:
        values = activity.values.reshape(len(activity.values), -1)
        if self.changes:
            values = np.diff(values, axis=0)[~activity.starts[1:]]
        if not values.any():
            return LowRank(*np.zeros((2, values.shape[1], 1)))
        wide = len(values) < values.shape[1]
        powers, modes = np.linalg.eigh(values @ values.T if wide else values.T @ values)
        level, kept = self.level * powers.sum() / len(values), powers > 1e-9 * powers[-1]
        powers, modes = powers[kept], modes[:, kept]
        if wide:
            modes = values.T @ (modes / np.sqrt(powers))
        return LowRank(modes * (1 - np.sqrt(level / (powers + level))), modes)
