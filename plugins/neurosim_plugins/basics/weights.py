"""First weights: from files, constant, or random."""

from __future__ import annotations

import math
from typing import Any, Self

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
    Sparse,
    Weights,
    describe_shape,
    read_array,
    read_matrix,
    reserve,
)


def _size(post: Shape, pre: Shape) -> tuple[int, int]:
    size = math.prod(post), math.prod(pre)
    cure = 'Sparse weights, such as "random" or "local", and "distance" need far less.'
    # The engine keeps a copy of its own.
    reserve(16 * math.prod(size), f"dense weights of {describe_shape(size)}", cure)
    return size


class _FromFile(Weights):
    file: ExistingPath | None = None
    """An .npy, .npz, .mat or CSV file."""
    array: str | None = None
    """Which of the file's arrays, if it has several."""
    values: ExistingPath | None = None
    """The matrix itself, as one list for each target unit."""
    scale: float = 1
    """Multiplies every weight."""

    @model_validator(mode="after")
    def _has_one_matrix(self) -> Self:
        if (self.file is None) == (self.values is None):
            raise InputError(f'{self.kind} weights need either "file" or "values".')
        return self

    def matrix(self, post: Shape, pre: Shape) -> Any:
        path = self.file or self.values
        assert path
        matrix = read_matrix(path, self.array, math.prod(post + pre))
        if matrix.ndim != 2:
            raise InputError(
                f"weights must have the shape (post, pre), not {describe_shape(matrix.shape)}."
            )
        return matrix * self.scale if self.scale != 1 else matrix


class DenseWeights(_FromFile):
    """A (post, pre) matrix, from a file or written out. One that was saved sparse stays sparse."""

    kind = "dense"

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        matrix = self.matrix(post, pre)
        return (
            Dense(matrix)
            if isinstance(matrix, np.ndarray)
            else Sparse.of(matrix.astype(float, copy=False))
        )


class SparseWeights(_FromFile):
    """A (post, pre) matrix whose zeros are not synapses, and never learn to be."""

    kind = "sparse"

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        return Sparse.of(self.matrix(post, pre).astype(float, copy=False))


class LowRankWeights(Weights):
    """The matrix left @ right.T, kept as its two factors."""

    kind = "low_rank"

    left: ExistingPath
    """A file of (post, rank)."""
    right: ExistingPath
    """A file of (pre, rank)."""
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
