"""First weights: from files, constant, or random."""

from __future__ import annotations

import math
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from neurosim import (
    Dense,
    ExistingPath,
    InputError,
    LowRank,
    OneToOne,
    Operator,
    SettingError,
    Shape,
    Weights,
    read_array,
)


def _size(post: Shape, pre: Shape) -> tuple[int, int]:
    return math.prod(post), math.prod(pre)


class DenseWeights(Weights):
    """A (post, pre) matrix, from an .npy file or written out."""

    kind = "dense"

    file: ExistingPath | None = None
    """An .npy file."""
    values: tuple[tuple[float, ...], ...] | None = None
    """The matrix itself, as one list for each target unit."""
    scale: float = 1
    """Multiplies every weight."""

    @model_validator(mode="after")
    def _has_one_matrix(self) -> Self:
        if (self.file is None) == (self.values is None):
            raise InputError('dense weights need either "file" or "values".')
        if self.values is not None and len({len(row) for row in self.values}) != 1:
            raise SettingError("values", 'the rows of "values" must all have the same length.')
        return self

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        matrix = read_array(self.file) if self.file else np.array(self.values)
        matrix *= self.scale
        return Dense(matrix)


class LowRankWeights(Weights):
    """The matrix left @ right.T, kept as its two factors."""

    kind = "low_rank"

    left: ExistingPath
    """An .npy file of (post, rank)."""
    right: ExistingPath
    """An .npy file of (pre, rank)."""
    scale: float = 1
    """Multiplies every weight."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        left, right = read_array(self.left), read_array(self.right)
        left *= self.scale
        return LowRank(*(side[:, None] if side.ndim == 1 else side for side in (left, right)))


class OneToOneWeights(Weights):
    """Each unit to the unit with the same index, in a layer of the same size."""

    kind = "one_to_one"

    scale: float = 1
    """The weight."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        return OneToOne(np.full(math.prod(post), self.scale))


class Constant(Weights):
    """The same weight from every unit to every unit, kept as rank one. It cannot learn."""

    value: float = 1
    """The weight."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        return LowRank(np.full((math.prod(post), 1), self.value), np.ones((math.prod(pre), 1)))


class Zeros(Weights):
    """Dense weights of zero, for a rule to fill."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        return Dense(np.zeros(_size(post, pre)))


class Uniform(Weights):
    """Dense weights drawn uniformly from a range."""

    low: float = 0
    """The lower end of the range."""
    high: float = 1
    """The upper end of the range."""
    row_sum: float | None = None
    """If given, each unit's weights are scaled to this sum."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low > self.high:
            raise SettingError("low", f'"low" must not be above "high", which is {self.high:g}.')
        if self.row_sum is not None and (self.low < 0 or self.high == 0):
            raise SettingError("row_sum", '"row_sum" needs a range of positive weights.')
        return self

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        matrix = rng.uniform(self.low, self.high, _size(post, pre))
        if self.row_sum is not None:
            matrix *= self.row_sum / matrix.sum(axis=1, keepdims=True)
        return Dense(matrix)


class Normal(Weights):
    """Dense weights drawn from a normal distribution."""

    mean: float = 0
    """The mean."""
    sd: NonNegativeFloat = 1
    """The standard deviation."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        return Dense(rng.normal(self.mean, self.sd, _size(post, pre)))
