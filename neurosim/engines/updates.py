"""Applying a rule that is written in NumPy, and its bounds."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Learner
from neurosim.circuit.operators import Dense, OneToOne, Operator, Plastic, Sparse
from neurosim.engines.task import LIMIT, Divergence
from neurosim.errors import SimulationError, describe_shape
from neurosim.extending.formula import Formula
from neurosim.extending.kinds import Bound, Rule
from neurosim.resources.memory import reserve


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


def _as_matrix(weights: Plastic, values: Array) -> Array:
    """A rule sees a matrix, whatever the form. It gets a copy, which it may change."""
    return values.copy() if isinstance(weights, Dense) else replace(weights, values=values).matrix()


def _on_synapses(weights: Plastic, matrix: Array) -> Array:
    if isinstance(weights, Sparse):
        return np.asarray(matrix[weights.targets, weights.sources])
    return matrix.diagonal() if isinstance(weights, OneToOne) else matrix


def apply_update(
    learner: Learner, weights: Operator, value_of: Callable[[str], Array], stimulus: int, clock: int
) -> None:
    """Replace the values of `weights`, and what the rule keeps, with what it makes of them."""
    rule = learner.plugin
    assert isinstance(rule, Rule) and isinstance(weights, Plastic)
    kept = {"w": weights.values} | dict(
        zip(rule.keeps, map(value_of, learner.writes[1:]), strict=True)
    )
    on_synapses = {"w", *(name for name, side in rule.keeps.items() if side == "synapse")}
    given = {n: _as_matrix(weights, x) if n in on_synapses else x.copy() for n, x in kept.items()}
    pre, post, *others = (np.array(value_of(name)) for name in learner.reads)
    more = dict(zip(rule.reads, others, strict=True)) | {n: given[n] for n in rule.keeps}
    when = f"at step {clock} of stimulus {stimulus}"
    with np.errstate(all="ignore"):
        try:
            result = rule.update(given["w"], pre, post, **more)
        except Exception as error:
            error.add_note(f'It came from the rule "{rule.kind}", {when}.')
            raise
    new = result if isinstance(result, Mapping) else {"w": result}
    for name in [*kept, *new]:
        # What it keeps but does not return, it may have changed in place.
        value: Any = new.get(name, None if name == "w" else given.get(name))
        if name not in kept or np.shape(value) != given[name].shape or value is None:
            found = "nothing" if value is None else f"an array of {describe_shape(np.shape(value))}"
            due = f'it keeps no "{name}"'
            if name in kept:
                what = "the weights are" if name == "w" else f'"{name}" is'
                due = f"{what} {describe_shape(given[name].shape)}"
            raise SimulationError(
                f'{learner.origin.subject}: the rule "{rule.kind}" returned {found} {when}, '
                f"but {due}.",
                learner.origin.where,
            )
        given[name] = np.asarray(value)
    for (name, target), variable in zip(kept.items(), learner.writes, strict=True):
        value = _on_synapses(weights, given[name]) if name in on_synapses else given[name]
        if name == "w" and learner.bounds and np.isfinite(value).all():
            value = _bounded(learner.bounds, weights, value)
        if not (largest := np.abs(value).max(initial=0)) < LIMIT:
            raise Divergence(variable, float(largest), stimulus, clock)
        target[...] = value
