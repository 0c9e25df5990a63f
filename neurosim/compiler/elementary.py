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


def _power_of_two(whole: Any) -> Any:
    """Adding a large number leaves the exponent in the last bits, to be shifted into place."""
    bits, digits, bias = (Type("i64"), 52, 1023) if whole.type == DOUBLE else (Type("i32"), 23, 127)
    shifted = _fma(whole, 1, 2.0**digits + bias)
    exponent = emit(bits, f"bitcast {shifted} to {bits}") << bits(digits)
    return emit(whole.type, f"bitcast {exponent} to {whole.type}")


def _reduced(x: Any) -> tuple[Any, Any]:
    """Return n and q, where exp(x) = 2^n (1 + q)."""
    whole = floor(_fma(x, 1 / math.log(2), 0.5))
    rest = _fma(whole, -_LOG2_LOW, _fma(whole, -_LOG2_HIGH, x))
    # Taylor's series from its square term on, by Estrin's scheme: few steps wait for each other.
    terms: list[Any] = [1 / math.factorial(n) for n in range(2, 14 if x.type == DOUBLE else 8)]
    raised = rest
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [_fma(high, raised, low) for low, high in pairs] + terms[len(terms) & ~1 :]
        raised = raised * raised
    return whole, _fma(terms[0], rest * rest, rest)


def exp(x: Any) -> Any:
    reach = 750 if x.type == DOUBLE else 110
    whole, excess = _reduced(select(x > reach, reach, select(x < -reach, -reach, x)))
    # In two factors, so that the result can overflow or underflow by itself.
    half = floor(whole * 0.5)
    first, second = _power_of_two(half), _power_of_two(whole - half)
    return _fma(_fma(excess, first, first), second, -0.0)


def tanh(x: Any) -> Any:
    whole, excess = _reduced(select(abs(x) > 20, 20, abs(x)) * 2)
    scale = _power_of_two(whole)
    less_one = _fma(excess, scale, _fma(scale, 1, -1))
    return intrinsic("copysign", less_one / _fma(excess, scale, _fma(scale, 1, 1)), x)
