"""The forms that weights take. Each acts as a (post, pre) matrix without having to be one."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InputError, describe_shape


@dataclass(frozen=True, eq=False)
class Operator:
    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def apply(self, activity: Array) -> Array:
        """Map (stimuli, pre) to (stimuli, post)."""
        raise NotImplementedError

    def rows(self, units: Array | slice) -> Array:
        """Return the weights into some target units, as (units, pre)."""
        raise NotImplementedError

    def matrix(self) -> Array:
        """Return all (post, pre) weights, which may take far more memory than the form does."""
        return self.rows(slice(None))

    def arrays(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]

    def astype(self, dtype: Any) -> Self:
        return type(self)(*(np.asarray(array, dtype) for array in self.arrays()))


def _check_dimensions(name: str, array: Array, axes: tuple[str, ...]) -> None:
    if array.ndim != len(axes):
        found = describe_shape(array.shape)
        raise InputError(f"{name} must have the shape ({', '.join(axes)}), not {found}.")


@dataclass(frozen=True, eq=False)
class Dense(Operator):
    values: Array

    def __post_init__(self) -> None:
        _check_dimensions("dense weights", self.values, ("post", "pre"))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def apply(self, activity: Array) -> Array:
        return np.asarray(activity @ self.values.T)

    def rows(self, units: Array | slice) -> Array:
        return self.values[units]


@dataclass(frozen=True, eq=False)
class LowRank(Operator):
    """The weights `left @ right.T`."""

    left: Array
    right: Array

    def __post_init__(self) -> None:
        _check_dimensions('"left"', self.left, ("post", "rank"))
        _check_dimensions('"right"', self.right, ("pre", "rank"))
        if self.left.shape[1] != self.right.shape[1]:
            raise InputError(
                f'"left" is {describe_shape(self.left.shape)} and "right" is '
                f"{describe_shape(self.right.shape)}, but left @ right.T needs equal columns."
            )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def apply(self, activity: Array) -> Array:
        return np.asarray((activity @ self.right) @ self.left.T)

    def rows(self, units: Array | slice) -> Array:
        return np.asarray(self.left[units] @ self.right.T)


@dataclass(frozen=True, eq=False)
class OneToOne(Operator):
    """One weight for each pair of units with the same index."""

    values: Array

    def __post_init__(self) -> None:
        _check_dimensions("one-to-one weights", self.values, ("units",))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), len(self.values)

    def apply(self, activity: Array) -> Array:
        return np.asarray(activity * self.values)

    def rows(self, units: Array | slice) -> Array:
        every = np.arange(len(self.values))
        return np.where(every[units, None] == every, self.values, 0)
