"""Applying a rule that is written in NumPy."""

from __future__ import annotations

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Learner
from neurosim.engines.task import LIMIT, Divergence
from neurosim.errors import SimulationError, describe_shape
from neurosim.kinds import Rule


def apply_update(
    learner: Learner, weights: Array, pre: Array, post: Array, stimulus: int, clock: int
) -> None:
    """Replace `weights`, in place, with what the rule makes of them."""
    assert isinstance(learner.plugin, Rule)
    with np.errstate(all="ignore"):
        new = learner.plugin.update(weights, pre, post)
    if np.shape(new) != weights.shape:
        found = "nothing" if new is None else f"an array of {describe_shape(np.shape(new))}"
        raise SimulationError(
            f'{learner.origin.subject}: the rule "{learner.plugin.kind}" returned {found} at step '
            f"{clock} of stimulus {stimulus}, but the weights are {describe_shape(weights.shape)}.",
            learner.origin.where,
        )
    if not (largest := np.abs(new).max()) < LIMIT:
        raise Divergence(learner.writes[0], float(largest), stimulus, clock)
    weights[...] = new
