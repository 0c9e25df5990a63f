"""Learning rules of general use."""

from pydantic import PositiveFloat

from neurosim import Rule


class Oja(Rule):
    """Hebbian growth, with a decay that holds each weight vector at unit length (Oja 1982)."""

    eta: PositiveFloat = 0.01
    """The learning rate."""

    equations = "w <- w + eta * post * (pre - post * w)"
