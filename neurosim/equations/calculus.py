"""Derivatives of elementwise expressions, and renaming what they read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from neurosim.equations.parser import parse_expression
from neurosim.equations.tree import Call, Expression, Number, Symbol

ZERO, ONE = Number(0), Number(1)

# The derivative of each function by each of its arguments a, b and c. Those of steps are zero.
_LINEAR = {
    "+": ("1", "1"),
    "-": ("1", "-1"),
    "*": ("b", "a"),
    "/": ("1 / b", "-a / b^2"),
    "negative": ("-1",),
}
_PARTIALS = _LINEAR | {
    "%": ("1", "-floor(a / b)"),
    "^": ("b * a^(b - 1)", "a^b * log(a)"),
    "abs": ("sign(a)",),
    "max": ("a > b", "a <= b"),
    "min": ("a < b", "a >= b"),
    "sqrt": ("0.5 / sqrt(a)",),
    "exp": ("exp(a)",),
    "expm1": ("exp(a)",),
    "log": ("1 / a",),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "tan": ("1 + tan(a)^2",),
    "tanh": ("1 - tanh(a)^2",),
}


def substituted(expression: Expression, names: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, Call):
        arguments = tuple(substituted(argument, names) for argument in expression.arguments)
        return replace(expression, arguments=arguments)
    return names.get(expression.name, expression) if isinstance(expression, Symbol) else expression


def filled(template: str, **names: Expression) -> Expression:
    """Return an expression, given as text, with its names replaced by other expressions."""
    return substituted(parse_expression(template), names)


def derivative(
    expression: Expression, of_variable: Callable[[str], Expression], linear: bool = False
) -> Expression:
    """Differentiate, given each variable's derivative. With `linear`, functions count as flat."""

    @cache
    def slope(part: Expression) -> Expression:
        if not isinstance(part, Call):
            return of_variable(part.name) if isinstance(part, Symbol) else ZERO
        if part.function == "where" and not linear:
            test, *branches = part.arguments
            slopes = tuple(map(slope, branches))
            return ZERO if slopes == (ZERO, ZERO) else Call("where", (test, *slopes))
        total: Expression = ZERO
        partials = (_LINEAR if linear else _PARTIALS).get(part.function, ())
        for argument, partial in zip(part.arguments, partials, strict=False):
            if (inner := slope(argument)) != ZERO:
                outer = filled(partial, **dict(zip("ab", part.arguments, strict=False)))
                term = (
                    inner if outer == ONE else outer if inner == ONE else Call("*", (outer, inner))
                )
                total = term if total == ZERO else Call("+", (total, term))
        return total

    return slope(expression)
