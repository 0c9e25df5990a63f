"""The forms that weights take. Each acts as a (post, pre) matrix without having to be one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.errors import InputError, describe_shape


@dataclass(frozen=True, eq=False)
class Operator:
    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def apply(self, activity: Array) -> Array:
        """Map (stimuli, pre) to (stimuli, post)."""
        raise NotImplementedError

    def transposed(self) -> Operator:
        raise NotImplementedError

    def rows(self, units: Array | slice) -> Array:
        """Return the weights into some target units, as (units, pre)."""
        raise NotImplementedError

    def matrix(self) -> Array:
        """Return all (post, pre) weights, which may take far more memory than the form does."""
        return self.rows(slice(None))

    def numbers(self) -> dict[str, Array]:
        """Return the fields that hold weights, and not their places."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def astype(self, dtype: Any) -> Self:
        numbers = self.numbers()
        if all(array.dtype == dtype for array in numbers.values()):
            return self
        return replace(self, **{name: array.astype(dtype) for name, array in numbers.items()})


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

    def transposed(self) -> Dense:
        return Dense(self.values.T)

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

    def transposed(self) -> LowRank:
        return LowRank(self.right, self.left)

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

    def transposed(self) -> OneToOne:
        return self

    def rows(self, units: Array | slice) -> Array:
        every = np.arange(len(self.values))
        return np.where(every[units, None] == every, self.values, 0)


@dataclass(frozen=True, eq=False)
class Sparse(Operator):
    """The synapses that exist, by target: unit i has those from `starts[i]` to `starts[i + 1]`."""

    values: Array
    sources: Array
    starts: Array
    inputs: int
    """The number of units in the source layer."""

    def __post_init__(self) -> None:
        # Compiled code follows these indices without checking them.
        sources, starts = np.asarray(self.sources), np.asarray(self.starts)
        whole = self.values.shape == sources.shape == (starts[-1],) and starts[0] == 0
        within = not sources.size or 0 <= sources.min() <= sources.max() < min(self.inputs, 2**31)
        if not (whole and within and np.all(np.diff(starts) >= 0)):
            raise InputError("the indices of the sparse weights do not fit their values and shape.")
        object.__setattr__(self, "sources", np.ascontiguousarray(sources, np.int32))
        object.__setattr__(self, "starts", np.ascontiguousarray(starts, np.int64))

    @classmethod
    def of(cls, matrix: Any) -> Sparse:
        """Take a SciPy sparse matrix's entries, or those of an array that are not zero."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix, dtype=np.result_type(matrix.dtype, np.float32))
        rows.sum_duplicates()
        return cls(rows.data, rows.indices, rows.indptr, rows.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, int(self.inputs)

    @property
    def targets(self) -> Array:
        """The target unit of each synapse."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.starts))

    def _scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.sources, self.starts), self.shape)

    def apply(self, activity: Array) -> Array:
        return np.asarray((self._scipy() @ activity.T).T)

    def transposed(self) -> Sparse:
        return Sparse.of(self._scipy().T)

    def rows(self, units: Array | slice) -> Array:
        return np.asarray(self._scipy()[units].toarray())

    def numbers(self) -> dict[str, Array]:
        return {"values": self.values}


@dataclass(frozen=True, eq=False)
class Convolution(Operator):
    """Weights that depend only on the offset between two units on one grid.

    `kernel` is (post channels, pre channels, *offsets), with an odd number of offsets along each
    axis. A unit gets the entry `middle + k` from the unit k places after it.
    """

    kernel: Array
    grid: Shape
    wrap: tuple[bool, ...]
    """For each axis, whether its ends meet. If not, there is silence beyond them."""

    def __post_init__(self) -> None:
        offsets = self.kernel.shape[2:]
        if not (len(offsets) == len(self.grid) == len(self.wrap) and all(n % 2 for n in offsets)):
            raise InputError(
                f"a kernel of {describe_shape(self.kernel.shape)} is not two axes of channels and "
                f"an odd size for each axis of the grid, which is {describe_shape(self.grid)}."
            )

    @property
    def shape(self) -> tuple[int, int]:
        places = math.prod(self.grid)
        return self.kernel.shape[0] * places, self.kernel.shape[1] * places

    @cached_property
    def ring(self) -> Array:
        """The kernel on a grid that wraps, with room for nothing to come round where it may not."""
        from scipy.fft import next_fast_len

        sizes = [
            n if wraps else next_fast_len(n + size // 2, real=True)
            for n, size, wraps in zip(self.grid, self.kernel.shape[2:], self.wrap, strict=True)
        ]
        return self.on_ring(sizes)

    def on_ring(self, sizes: Sequence[int]) -> Array:
        """Return the kernel on a grid of these sizes that wraps, with its middle at the origin."""
        reaches = [size // 2 for size in self.kernel.shape[2:]]
        places = [np.arange(r, -r - 1, -1) % n for r, n in zip(reaches, sizes, strict=True)]
        ring = np.zeros((*self.kernel.shape[:2], *sizes), self.kernel.dtype)
        entries: Any = (..., *np.ix_(*places))
        np.add.at(ring, entries, self.kernel)
        return ring

    @cached_property
    def _spectrum(self) -> Array:
        from scipy.fft import rfftn

        return np.asarray(rfftn(self.ring, self.ring.shape[2:]))

    def apply(self, activity: Array) -> Array:
        from scipy.fft import irfftn, rfftn

        sizes, spectrum = self.ring.shape[2:], self._spectrum
        waves = rfftn(activity.reshape(len(activity), -1, *self.grid), sizes)
        if spectrum.shape[:2] == (1, 1):
            waves *= spectrum[0]
        else:
            waves = np.einsum("oi...,si...->so...", spectrum, waves)
        result = irfftn(waves, sizes, overwrite_x=True)[(..., *map(slice, self.grid))]
        return np.asarray(result.reshape(len(activity), -1))

    def transposed(self) -> Convolution:
        flipped = np.flip(self.kernel, tuple(range(2, self.kernel.ndim)))
        return replace(self, kernel=flipped.swapaxes(0, 1))

    def rows(self, units: Array | slice) -> Array:
        chosen = np.arange(self.shape[0])[units]
        channel, *place = np.unravel_index(chosen[:, None, None], (len(self.kernel), *self.grid))
        others = np.indices(self.grid).reshape(len(self.grid), -1)
        offsets = [(a - b) % n for a, b, n in zip(place, others, self.ring.shape[2:], strict=True)]
        found = self.ring[channel, np.arange(self.kernel.shape[1])[:, None], *offsets]
        return np.asarray(found.reshape(len(chosen), -1))

    def numbers(self) -> dict[str, Array]:
        return {"kernel": self.kernel}


# The forms that have one number for each synapse, which a rule can then change.
Plastic = Dense | OneToOne | Sparse
