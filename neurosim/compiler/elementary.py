"""The elementary functions.

exp and tanh are plain arithmetic, which LLVM can vectorise, as it cannot the C library's. They are
within a few units of the last place, and keep NaN and infinities.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from neurosim.compiler.instructions import select
from neurosim.compiler.values import DOUBLE, Type, alike, emit, external, intrinsic

# log 2 in two parts. The first has so few bits that its multiples are exact.
_LOG2_HIGH, _LOG2_LOW = 0.693145751953125, 1.4286068203094173e-06

sqrt, log, sin, cos, tan, floor, ceil, power = (
    partial(intrinsic, name)
    for name in ("sqrt", "log", "sin", "cos", "tan", "floor", "ceil", "pow")
)
# Unlike `a * b + c`, this is never reordered with its neighbours.
_fma = partial(intrinsic, "fmuladd")


def expm1(x: Any) -> Any:
    return external("expm1" if x.type == DOUBLE else "expm1f", x.type, x)


def modulo(a: Any, b: Any) -> Any:
    """The remainder with the divisor's sign, as in NumPy."""
    a, b = alike(a, b)
    rest = emit(a.type, f"frem {a}, {b.name}")
    return select((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


def _rounded(x: Any, factor: float) -> tuple[Any, Any]:
    """Return the whole number n that is nearest to a product, and 2^n.

    Adding a large number rounds it, and leaves the exponent in the last bits.
    """
    bits, digits, bias = (Type("i64"), 52, 1023) if x.type == DOUBLE else (Type("i32"), 23, 127)
    shifted = _fma(x, factor, 1.5 * 2**digits + bias)
    exponent = emit(bits, f"bitcast {shifted} to {bits}") << bits(digits)
    scale = emit(x.type, f"bitcast {exponent} to {x.type}")
    return _fma(shifted, 1, -1.5 * 2**digits - bias), scale


def _polynomial(x: Any, terms: list[Any]) -> Any:
    """Estrin's scheme, in which few steps wait for each other."""
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_fma(high, x, low) for low, high in pairs] + terms[len(terms) & ~1 :]
        x = x * x
    return terms[0]


def exp(x: Any) -> Any:
    reach, order = (750, 13) if x.type == DOUBLE else (110, 7)
    x = select(x > reach, reach, select(x < -reach, -reach, x))
    whole, _ = _rounded(x, 1 / math.log(2))
    rest = _fma(whole, -_LOG2_LOW, _fma(whole, -_LOG2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(2, order + 1)])
    # In two factors, so that the result can overflow or underflow by itself.
    half, first = _rounded(whole, 0.5)
    _, second = _rounded(_fma(half, -1, whole), 1)
    return _fma(_fma(_fma(series, rest * rest, rest), first, first), second, -0.0)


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
