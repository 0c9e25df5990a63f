"""exp and tanh as plain arithmetic, which the compiler can vectorise. The C library's it cannot.

They are within a few units of the last place, and keep NaN and infinities.
"""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.engines.native.intrinsics import intrinsic

# log 2 in two parts. The first has so few bits that its multiples are exact.
_LOG2_HIGH, _LOG2_LOW = 0.693145751953125, 1.4286068203094173e-06


class _Arithmetic:
    def __init__(self, builder: Any, kind: Any) -> None:
        self.builder, self.kind = builder, kind
        self.double = isinstance(kind, ir.DoubleType)

    def call(self, name: str, *arguments: Any) -> Any:
        values = [self.kind(x) if isinstance(x, float | int) else x for x in arguments]
        signature = ir.FunctionType(self.kind, [self.kind] * len(values))
        name = f"llvm.{name}.f{64 if self.double else 32}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call("fmuladd", a, b, c)

    def limited(self, x: Any, sign: str, limit: float) -> Any:
        beyond = self.builder.fcmp_ordered(sign, x, self.kind(limit))
        return self.builder.select(beyond, self.kind(limit), x)

    def power_of_two(self, whole: Any) -> Any:
        """Adding a large number leaves the exponent in the last bits, to be shifted into place."""
        bits, digits, bias = (64, 52, 1023) if self.double else (32, 23, 127)
        shifted = self.fma(whole, 1, 2.0**digits + bias)
        exponent = self.builder.shl(
            self.builder.bitcast(shifted, ir.IntType(bits)), ir.IntType(bits)(digits)
        )
        return self.builder.bitcast(exponent, self.kind)

    def reduced(self, x: Any) -> tuple[Any, Any]:
        """Return n and q, where exp(x) = 2^n (1 + q)."""
        whole = self.call("floor", self.fma(x, 1 / math.log(2), 0.5))
        rest = self.fma(whole, -_LOG2_LOW, self.fma(whole, -_LOG2_HIGH, x))
        square = self.builder.fmul(rest, rest)
        # Taylor's series, with odd and even terms apart, so that fewer wait for each other.
        top = 12 if self.double else 6
        even, odd = (self.kind(1 / math.factorial(top + extra)) for extra in (0, 1))
        for power in range(top - 2, 0, -2):
            even = self.fma(even, square, 1 / math.factorial(power))
            odd = self.fma(odd, square, 1 / math.factorial(power + 1))
        return whole, self.fma(self.fma(odd, rest, even), square, rest)


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        do = _Arithmetic(builder, arguments[0].type)
        reach = 750 if do.double else 110
        whole, excess = do.reduced(do.limited(do.limited(arguments[0], ">", reach), "<", -reach))
        # In two factors, so that the result can overflow or underflow by itself.
        half = do.call("floor", do.fma(whole, 0.5, 0))
        first, second = do.power_of_two(half), do.power_of_two(do.fma(half, -1, whole))
        return builder.fmul(do.fma(excess, first, first), second)

    return x(x), generate


@intrinsic
def tanh(typing: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        do = _Arithmetic(builder, arguments[0].type)
        size = do.limited(do.call("fabs", arguments[0]), ">", 20)
        whole, excess = do.reduced(builder.fadd(size, size))
        scale = do.power_of_two(whole)
        less_one = do.fma(excess, scale, do.fma(scale, 1, -1))
        return do.call("copysign", builder.fdiv(less_one, do.fma(less_one, 1, 2)), arguments[0])

    return x(x), generate
