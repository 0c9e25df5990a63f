"""Sparse weights between units that are picked at random."""

from __future__ import annotations

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from neurosim import Array, Formula, InputError, SettingError, Shape, Sparse, Weights, reserve

# For its weight and its source, and while they are made.
BYTES_FOR_A_SYNAPSE = 40
_BLOCK = 1_000_000


def evaluated(formula: Formula, count: int, rng: np.random.Generator, **names: Array) -> Array:
    """Return the `value` of some weights."""
    try:
        values = formula.evaluate(count, rng, **names) if count else np.zeros(0)
    except InputError as error:
        raise SettingError("value", error.message) from None
    if not np.isfinite(values).all():
        first = int(np.argmin(np.isfinite(values)))
        place = f" at d = {names['d'][first]:g}" if "d" in names else ""
        raise SettingError("value", f'"{formula}" is {values[first]}{place}.')
    return values


def _distinct(counts: Array, choices: int, rng: np.random.Generator) -> Array:
    """Pick so many of `choices` for each row, none twice. Return the rows in order, end to end."""
    rows = np.repeat(np.arange(len(counts)) * choices, counts)
    if 4 * counts.max() > choices:
        ranks = rng.permuted(np.tile(np.arange(choices), (len(counts), 1)), axis=1)
        return np.nonzero(ranks < counts[:, None])[1]
    picks = np.sort(rows + rng.integers(choices, size=len(rows)))
    while len(twice := np.flatnonzero(picks[1:] == picks[:-1])):
        picks[twice] = rows[twice] + rng.integers(choices, size=len(twice))
        picks.sort(kind="stable")
    return np.asarray(picks - rows)


class Random(Weights):
    """Sparse weights: each pair of units has a synapse by chance, or each unit has so many."""

    probability: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance of each synapse."""
    inputs: NonNegativeInt | None = None
    """The number of synapses on each unit, from different sources."""
    value: Formula = Formula.model_construct(text="1")
    """Each weight: a number, or an expression such as normal(0, gain / 10)."""
    diagonal: bool = True
    """Whether a unit may get a synapse from the unit with its own index."""

    @model_validator(mode="after")
    def _picks_one_way(self) -> Self:
        if (self.probability is None) == (self.inputs is None):
            raise InputError('random weights need either a "probability" or a number of "inputs".')
        return self

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Sparse:
        targets, sources = math.prod(post), math.prod(pre)
        choices = sources - (not self.diagonal)
        if not self.diagonal and targets != sources:
            raise SettingError("diagonal", "only layers of the same size have a diagonal.")
        if (self.inputs or 0) > choices:
            raise SettingError("inputs", f"there are only {choices} units to pick from.")
        each = choices * self.probability if self.probability else self.inputs or 0
        reserve((BYTES_FOR_A_SYNAPSE * each + 16) * targets, f"{targets * each:,.0f} synapses")
        counts = np.full(targets, self.inputs or 0)
        if self.probability:
            counts = rng.binomial(choices, self.probability, targets)
        starts = np.concatenate([[0], np.cumsum(counts)])
        picked, step = np.empty(starts[-1], np.int32), int(_BLOCK // (each + 1)) + 1
        for first in range(0, targets if choices else 0, step):
            own = counts[first : first + step]
            block = _distinct(own, choices, rng)
            if not self.diagonal:
                block += block >= np.repeat(first + np.arange(len(own)), own)
            picked[starts[first] : starts[first] + len(block)] = block
        return Sparse(evaluated(self.value, len(picked), rng), picked, starts, sources)
