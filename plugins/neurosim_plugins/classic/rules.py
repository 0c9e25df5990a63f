"""Classic rules. Each is written as a user would write it."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from neurosim import Array, Rule


class Sanger(Rule):
    """Oja's rule, with each unit learning what the units before it leave (Sanger 1989)."""

    eta: PositiveFloat = 0.01
    """The learning rate."""

    def update(self, w: Array, pre: Array, post: Array) -> Array:
        explained: Array = np.cumsum(post[:, None] * w, axis=0)
        return np.asarray(w + self.eta * post[:, None] * (pre - explained))


class Bcm(Rule):
    """Growth above a threshold that follows the mean squared rate (Bienenstock et al. 1982)."""

    eta: PositiveFloat = 0.001
    """The learning rate."""
    memory: float = Field(100, ge=1)
    """The number of updates that the threshold averages over."""

    equations = """
        w <- w + eta * post * (post - threshold) * pre
        threshold <- threshold + (post^2 - threshold) / memory
    """


class Instar(Rule):
    """An active unit's weights move towards its input, as in Kohonen's and Földiák's networks."""

    eta: NonNegativeFloat = 0.02
    """The learning rate."""
    activity: str = "post"
    """What counts as the target's activity: an expression, such as post.on."""

    equations = "w <- w + eta * activity * (pre - w)"


class AntiHebb(Rule):
    """Inhibition grows between units that fire together more than by chance (Földiák 1990)."""

    eta: NonNegativeFloat = 0.1
    """The learning rate."""
    chance: float = 0
    """The product of two independent units' activities."""
    both: str = "pre * post"
    """That product: an expression, such as pre.on * post.on."""

    equations = "w <- w - eta * (both - chance)"


class Trace(Rule):
    """Hebbian learning on a running average of the target's rate (Földiák 1991)."""

    eta: PositiveFloat = 0.02
    """The learning rate."""
    delta: float = Field(0.2, gt=0, le=1)
    """The share of the present rate in the average. 1 means no trace."""
    decay: NonNegativeFloat = 1
    """How much an active unit forgets. With 0 it is VisNet's rule, which needs a bound."""

    equations = """
        now = trace + delta * (post - trace)
        w <- w + eta * now * (pre - decay * w)
        trace <- now
    """
