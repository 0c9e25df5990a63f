"""Fourier transforms of several lines at once, one in each lane of a vector.

A line holds each point's real vector and then its imaginary one, and is transformed in place. Its
frequencies come out of order, which costs a convolution nothing.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.compiler.instructions import Pointer, address, integers, like
from neurosim.compiler.statements import compiled, unrolled
from neurosim.engines.native.products import vectors

# The fields of an axis's plan. Its radices come after them.
UNITS, LENGTH, PASSES, TURNS, ORDER, ORIGINALS, RADICES = range(7)
_QUICK, _POSSIBLE = (4, 2, 3, 5), (4, 2, 3, 5, 7, 11, 13)


@dataclass(frozen=True)
class Complex:
    re: Any
    im: Any

    @classmethod
    def at(cls, line: Pointer, point: Any) -> Complex:
        return cls(line[2 * point], line[2 * point + 1])

    def put(self, line: Pointer, point: Any) -> None:
        line[2 * point], line[2 * point + 1] = self.re, self.im

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.re - other.re, self.im - other.im)

    def __mul__(self, other: Complex) -> Complex:
        re = self.re * other.re - self.im * other.im
        return Complex(re, self.re * other.im + self.im * other.re)

    def scaled(self, factor: float) -> Complex:
        return Complex(self.re * factor, self.im * factor)

    def conjugate(self) -> Complex:
        return Complex(self.re, -self.im)

    def times_i(self, sign: int = 1) -> Complex:
        return Complex(-self.im, self.re) if sign > 0 else Complex(self.im, -self.re)


def _butterfly(x: list[Complex], sign: int) -> list[Complex]:
    """Transform 2, 4 or an odd number of points."""
    if (n := len(x)) == 2:
        return [x[0] + x[1], x[0] - x[1]]
    if n == 4:
        (a, b), (c, d) = _butterfly(x[::2], sign), _butterfly(x[1::2], sign)
        return [a + c, b + d.times_i(sign), a - c, b - d.times_i(sign)]
    pairs = {j: _butterfly([x[j], x[-j]], sign) for j in range(1, n // 2 + 1)}
    result = [sum((total for total, _ in pairs.values()), x[0])] * n
    for k in pairs:
        turns = {j: cmath.exp(2j * math.pi * j * k / n) for j in pairs}
        even = sum((pairs[j][0].scaled(turns[j].real) for j in pairs), x[0])
        first, *others = (pairs[j][1].scaled(turns[j].imag) for j in pairs)
        odd = sum(others, first).times_i(sign)
        result[k], result[-k] = even + odd, even - odd
    return result


def _combine(line: Pointer, points: list[Any], turns: list[Complex], inverse: bool) -> None:
    """The inverse undoes these steps in the opposite order."""
    x = [Complex.at(line, point) for point in points]
    x = x if inverse else _butterfly(x, -1)
    for index, turn in enumerate(turns, 1):
        x[index] *= turn.conjugate() if inverse else turn
    for value, point in zip(_butterfly(x, 1) if inverse else x, points, strict=True):
        value.put(line, point)


@compiled
def transform(real: Pointer, plan: Pointer, radices: tuple[int, ...], inverse: bool) -> None:
    line, length, table = vectors(real), plan[LENGTH], like(real, plan[TURNS])
    gap = 1 if inverse else length
    for index in range(plan[PASSES]):
        present = plan[RADICES + (plan[PASSES] - 1 - index if inverse else index)]
        gap //= 1 if inverse else present
        blocks = length // (gap * present)
        for radix in radices:
            # The first point of each block needs no turning.
            for first, stop, turned in ((0, 1, 0), (1, gap, radix)):
                for j in range(first, stop if present == radix else 0):
                    turns = [Complex.at(table, j * q * blocks) for q in unrolled(1, turned)]
                    for start in range(j, length, gap * radix):
                        _combine(line, [start + q * gap for q in unrolled(radix)], turns, inverse)
        gap *= present if inverse else 1


@compiled
def extend(real: Pointer, plan: Pointer) -> None:
    """Fill a line beyond its units: with silence, or with the units that wrap round to there."""
    line, originals = vectors(real), integers(plan[ORIGINALS])
    for point in range(plan[UNITS], plan[LENGTH]):
        if originals[point] < 0:
            Complex(0, 0).put(line, point)
        else:
            Complex.at(line, originals[point]).put(line, point)


def _factors(length: int, radices: tuple[int, ...]) -> list[int] | None:
    found = []
    for radix in radices:
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if length == 1 else None


class Axis:
    """The plan for an axis of a grid, whose kernel reaches so far to either side."""

    def __init__(self, units: int, reach: int, wraps: bool, dtype: np.dtype[Any]) -> None:
        radices = _factors(units, _POSSIBLE) if wraps else None
        if radices is None:
            lengths = count(units + reach * (1 + wraps))
            radices = next(x for n in lengths if (x := _factors(n, _QUICK)) is not None)
        self.radices, self.length = radices, math.prod(radices)
        points = np.arange(self.length)
        # Where each frequency ends up: its digits, read backwards.
        digits = np.unravel_index(points, [1, *radices][::-1])
        self.order: Array = np.ravel_multi_index(digits[::-1], [1, *radices]).astype(np.int64)
        signed = np.where(points < units + reach, points, points - self.length)
        self._originals = np.where(wraps & (signed >= -reach), signed % units, -1).astype(np.int64)
        self._turns = np.exp(-2j * np.pi * points / self.length).view(float).astype(dtype)
        tables = map(address, (self._turns, self.order, self._originals))
        self.plan = np.array([units, self.length, len(radices), *tables, *radices], np.int64)
