"""Printing the checked tree in Brian2's own syntax, with no more brackets than it needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from neurosim.circuit.operations import variables_in
from neurosim.equations.primitives import evaluate
from neurosim.equations.tree import Call, Expression, Number, Symbol

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_LEVELS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "%": _PRODUCT}
_CALLS = {sign: f"int({{0}} {sign} {{1}})" for sign in ("<", "<=", ">", ">=", "==", "!=")} | {
    "and": "int({0} != 0 and {1} != 0)",
    "or": "int({0} != 0 or {1} != 0)",
    "not": "int({0} == 0)",
    "max": "maximum({0}, {1})",
    "min": "minimum({0}, {1})",
    # Not a product with the condition, which would let a NaN in the other branch through.
    "where": "where({0}, {1}, {2})",
}


def _print(expression: Expression, name: Callable[[str], str]) -> tuple[str, int]:
    if isinstance(expression, Number):
        return repr(float(expression.value)).replace(
            "nan", "(inf - inf)"
        ), _SIGN if expression.value < 0 else _ATOM
    if isinstance(expression, Symbol):
        return name(expression.name), _ATOM

    function = expression.function

    def operand(index: int, at_least: int) -> str:
        text, level = _print(expression.arguments[index], name)
        return text if level >= at_least else f"({text})"

    if function in _LEVELS:
        level = _LEVELS[function]
        return f"{operand(0, level)} {function} {operand(1, level + 1)}", level
    if function == "^" and not isinstance(expression.arguments[1], Number):
        # Comparisons are integers in Brian2, and NumPy refuses their negative powers.
        return f"power({operand(0, _SUM)}, {operand(1, _SUM)})", _ATOM
    if function == "^":
        return f"{operand(0, _ATOM)} ** {operand(1, _ATOM)}", _POWER
    if function == "negative":
        return f"-{operand(0, _POWER)}", _SIGN
    operands = [operand(index, _SUM) for index in range(len(expression.arguments))]
    return _CALLS.get(function, function + "({0})").format(*operands), _ATOM


def without_exceptions(expression: Expression, constants: Mapping[str, float]) -> Expression:
    """Work out here what is infinite or undefined whatever the variables are.

    Brian2 computes constants in plain Python, where 1 / 0 is an exception even in an unused branch.
    """
    if not isinstance(expression, Call):
        return expression

    def value(part: Expression) -> float | None:
        return None if variables_in(part) else float(evaluate(part, constants))

    if (whole := value(expression)) is not None and not math.isfinite(whole):
        return Number(whole)
    arguments = tuple(without_exceptions(argument, constants) for argument in expression.arguments)
    if expression.function == "/" and value(arguments[1]) == 0:
        return Call("*", (arguments[0], Number(math.inf)))
    return Call(expression.function, arguments)


def brian_text(expression: Expression, name: Callable[[str], str]) -> str:
    return _print(expression, name)[0]


def is_arithmetic(expression: Expression) -> bool:
    """Say whether SymPy, through which Brian2 puts a derivative, is sure to keep its meaning.

    It would turn exp(a - x) into exp(a) * exp(-x), which overflows, and 1 / (x - x) into an error.
    """
    if not isinstance(expression, Call):
        return isinstance(expression, Symbol) or math.isfinite(expression.value)
    by_constant = expression.function == "/" and not variables_in(expression.arguments[1])
    plain = by_constant or expression.function in ("+", "-", "*", "negative")
    return plain and all(map(is_arithmetic, expression.arguments))
