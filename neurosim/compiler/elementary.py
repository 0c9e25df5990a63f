"""The elementary functions, as plain arithmetic. LLVM can vectorise that, but not the C library.

They are within a few units of the last place, and keep NaN and infinities.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from neurosim.compiler.instructions import select
from neurosim.compiler.values import DOUBLE, Type, alike, emit, intrinsic

# log 2 in two parts. The first has so few bits that its multiples are exact.
_LOG2_HIGH, _LOG2_LOW = 0.693145751953125, 1.4286068203094173e-06
# What a double leaves out of π / 2.
_QUARTER_TURN_LOW = 6.123233995736766e-17

# The C library's power, since whole numbers must give whole numbers.
sqrt, floor, ceil, power = (partial(intrinsic, name) for name in ("sqrt", "floor", "ceil", "pow"))
# Unlike `a * b + c`, this is never reordered with its neighbours.
_fma = partial(intrinsic, "fmuladd")


def modulo(a: Any, b: Any) -> Any:
    """The remainder with the divisor's sign, as in NumPy."""
    a, b = alike(a, b)
    rest = emit(a.type, f"frem {a}, {b.name}")
    return select((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


def _format(x: Any) -> tuple[Type, int, int]:
    """Return the whole numbers of a real's size, its binary digits, and its exponent's bias."""
    return (Type("i64"), 52, 1023) if x.type == DOUBLE else (Type("i32"), 23, 127)


def _same_bits(x: Any, kind: Type) -> Any:
    return emit(kind, f"bitcast {x} to {kind}")


def _within(x: Any, low: float, high: float) -> Any:
    x = select(x < low, low, x)
    return select(x > high, high, x)


def _rounded(x: Any, factor: float, less: int = 0) -> tuple[Any, Any]:
    """Return the whole number n that is nearest to a product, and 2^(n - less).

    Adding a large number rounds it, and leaves the exponent in the last bits.
    """
    bits, digits, bias = _format(x)
    shifted = _fma(x, factor, 1.5 * 2**digits + bias - less)
    scale = _same_bits(_same_bits(shifted, bits) << bits(digits), x.type)
    return _fma(shifted, 1, -1.5 * 2**digits - bias + less), scale


def _polynomial(x: Any, terms: list[Any]) -> Any:
    """Estrin's scheme, in which few steps wait for each other."""
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_fma(high, x, low) for low, high in pairs] + terms[len(terms) & ~1 :]
        x = x * x
    return terms[0]


def _exponential(x: Any) -> tuple[Any, Any]:
    """Return exp(x), and what is exp(x) - 1 while |x| < log(2) / 2."""
    order, bias = 13 if x.type == DOUBLE else 7, _format(x)[2]
    # Just beyond these the result underflows and overflows. Half of 2^n still fits at both.
    x = _within(x, (1 - bias) * math.log(2), (bias + 1.25) * math.log(2))
    whole, half = _rounded(x, 1 / math.log(2), less=1)
    rest = _fma(whole, -_LOG2_LOW, _fma(whole, -_LOG2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(2, order + 1)])
    excess = _fma(series, rest * rest, rest)
    return _fma(_fma(excess, half, half), 2, -0.0), excess


def exp(x: Any) -> Any:
    return _exponential(x)[0]


def expm1(x: Any) -> Any:
    whole, excess = _exponential(x)
    return select(abs(x) < 0.346, excess, _fma(whole, 1, -1))


def tanh(x: Any) -> Any:
    """With 2|x| = n log 2 + 2r, Padé's exp(2r) = (even + odd) / (even - odd) needs one division."""
    size, order = select(abs(x) > 20, 20, abs(x)), 6 if x.type == DOUBLE else 3
    whole, scale = _rounded(size, 2 / math.log(2))
    rest = _fma(whole, -math.log(2) / 2, size)
    terms = [2**k * math.comb(order, k) / math.perm(2 * order, k) for k in range(order + 1)]
    even, odd = (_polynomial(rest * rest, terms[first::2]) for first in (0, 1))
    less, more = _fma(scale, 1, -1), _fma(scale, 1, 1)
    above, below = _fma(more * rest, odd, less * even), _fma(less * rest, odd, more * even)
    return intrinsic("copysign", above / below, x)


def log(x: Any) -> Any:
    """With x = 2^n m and m near 1, log m = 2 artanh((m - 1) / (m + 1))."""
    bits, digits, bias = _format(x)
    given, shift = _same_bits(x, bits), bits(digits)
    # The addition carries into the exponent from √2 on.
    exponent = (given + bits(round((2 - math.sqrt(2)) * 2**digits))) >> shift
    m = _same_bits(given - ((exponent - bits(bias)) << shift), x.type)
    large = _same_bits(exponent | bits((bias + digits) << digits), x.type)
    whole, ratio = _fma(large, 1, -(2.0**digits) - bias), _fma(m, 1, -1) / _fma(m, 1, 1)
    series = _polynomial(ratio * ratio, [2 / n for n in range(3, digits // 5 * 2 + 3, 2)])
    rest = _fma(ratio, 2, _fma(series, ratio * ratio * ratio, whole * _LOG2_LOW))
    other = select(x >= 0, select(x > 1, x, -math.inf), math.nan)
    usual = (x >= 2.0 ** (1 - bias)) & (x < math.inf)
    return select(usual, _fma(whole, _LOG2_HIGH, rest), other)


def _sine(x: Any, quarter_turns: int) -> Any:
    """Return sin(x) so many quarter turns further on."""
    real, order = (np.float64, 17) if x.type == DOUBLE else (np.float32, 10)
    turns = intrinsic("rint", _fma(x, 2 / math.pi, 0))
    high = float(real(math.pi / 2))
    rest = _fma(turns, high - math.pi / 2 - _QUARTER_TURN_LOW, _fma(turns, -high, x))
    # Where neighbouring numbers are turns apart, the result means nothing but stays bounded.
    square = (rest := _within(rest, -1, 1)) * rest
    terms = [(-1) ** (n // 2) / math.factorial(n) for n in range(order + 1)]
    sine = _fma(_polynomial(square, terms[3::2]), square * rest, rest)
    cosine = _fma(_polynomial(square, terms[2::2]), square, 1)
    quadrant = _fma(floor(_fma(turns, 0.25, quarter_turns / 4)), -4, _fma(turns, 1, quarter_turns))
    value = select((quadrant == 1) | (quadrant == 3), cosine, sine)
    return select(quadrant >= 2, -value, value)


def sin(x: Any) -> Any:
    return _sine(x, 0)


def cos(x: Any) -> Any:
    return _sine(x, 1)


def tan(x: Any) -> Any:
    return sin(x) / cos(x)
