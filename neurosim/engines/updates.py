"""Applying a rule that is written in NumPy, and its bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Learner
from neurosim.circuit.operators import Dense, OneToOne, Operator, Plastic, Sparse
from neurosim.engines.task import LIMIT, Divergence
from neurosim.errors import SimulationError, describe_shape
from neurosim.formula import Formula
from neurosim.kinds import Bound, Rule
from neurosim.memory import reserve


def _bounded(bounds: Sequence[Bound], weights: Plastic, new: Array) -> Array:
    """Return new values for some weights, within their bounds."""
    shape, new = new.shape, np.array(new, float).ravel()
    starts, sources = np.arange(len(new) + 1), np.arange(len(new))
    if isinstance(weights, Sparse):
        starts, sources = weights.starts, weights.sources
    elif isinstance(weights, Dense):
        starts, sources = starts[:: shape[1]], sources % shape[1]
    counts = np.diff(starts)
    # Units with as many inputs as each other make one matrix.
    for count in np.unique(counts[counts > 0]):
        units = np.flatnonzero(counts == count)[:, None]
        index = starts[units] + np.arange(count)
        names = {"old": weights.values.ravel()[index], "own": sources[index] == units}
        for bound in bounds:
            formula = Formula.model_construct(text=bound.formula, parameters=dict(bound))
            new[index] = formula.evaluate(int(count), None, w=new[index], **names)
    return new.reshape(shape)


def bounded_fit(bounds: Sequence[Bound], weights: Operator) -> Operator:
    if not bounds:
        return weights
    if not isinstance(weights, Plastic):
        reserve(8 * 4 * math.prod(weights.shape), "bounding each of the fitted weights")
        weights = Dense(weights.matrix())
    return replace(weights, values=_bounded(bounds, weights, weights.values))


def apply_update(
    learner: Learner, weights: Operator, pre: Array, post: Array, stimulus: int, clock: int
) -> None:
    """Replace the values of `weights`, in place, with what the rule makes of them."""
    assert isinstance(learner.plugin, Rule) and isinstance(weights, Plastic)
    with np.errstate(all="ignore"):
        matrix = weights.matrix()
        new = learner.plugin.update(matrix.copy() if learner.bounds else matrix, pre, post)
    if np.shape(new) != weights.shape:
        found = "nothing" if new is None else f"an array of {describe_shape(np.shape(new))}"
        raise SimulationError(
            f'{learner.origin.subject}: the rule "{learner.plugin.kind}" returned {found} at step '
            f"{clock} of stimulus {stimulus}, but the weights are {describe_shape(weights.shape)}.",
            learner.origin.where,
        )
    new = np.asarray(new)
    # A rule sees a matrix, but makes no new synapses.
    if isinstance(weights, Sparse):
        new = new[weights.targets, weights.sources]
    elif isinstance(weights, OneToOne):
        new = new.diagonal()
    if learner.bounds and np.isfinite(new).all():
        new = _bounded(learner.bounds, weights, new)
    if not (largest := np.abs(new).max(initial=0)) < LIMIT:
        raise Divergence(learner.writes[0], float(largest), stimulus, clock)
    weights.values[...] = new
