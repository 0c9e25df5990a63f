"""The elementwise functions of the language, and their meaning in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from neurosim.equations.tree import Expression, Number, Symbol
from neurosim.errors import InputError, suggest


class Primitive(NamedTuple):
    arity: int
    apply: Callable[..., Any]


_UFUNCS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "negative": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceil": np.ceil,
}
PRIMITIVES = {name: Primitive(ufunc.nin, ufunc) for name, ufunc in _UFUNCS.items()} | {
    "where": Primitive(3, np.where)
}
REDUCTIONS = ("sum", "mean", "max", "min", "winners")
CONSTANTS = {"pi": math.pi, "π": math.pi}


def evaluate(expression: Expression, values: Mapping[str, Any], dtype: Any = np.float64) -> Any:
    """Evaluate an elementwise expression on numbers or arrays."""
    if isinstance(expression, Number):
        return np.asarray(expression.value, dtype)
    if isinstance(expression, Symbol):
        return np.asarray(values[expression.name], dtype)
    arguments = [evaluate(argument, values, dtype) for argument in expression.arguments]
    with np.errstate(all="ignore"):
        return np.asarray(PRIMITIVES[expression.function].apply(*arguments), dtype)


def check_arithmetic(expression: Expression, names: Mapping[str, Any], what: str) -> None:
    """Refuse an expression that is not plain arithmetic on the numbers in `names`."""
    if isinstance(expression, Symbol):
        name = expression.name
        if name not in names and name not in CONSTANTS:
            raise InputError(f'"{name}" is not {what}.{suggest(name, names)}')
        if not isinstance(names.get(name, 0), int | float):
            raise InputError(f'"{name}" must be a number here, not {names[name]!r}.')
    elif not isinstance(expression, Number):
        name = expression.function
        if name not in PRIMITIVES:
            known = [function for function in PRIMITIVES if function.isalpha()]
            raise InputError(f'"{name}" is not a function of numbers.{suggest(name, known)}')
        if expression.keywords or len(expression.arguments) != PRIMITIVES[name].arity:
            raise InputError(f"{name}() takes {PRIMITIVES[name].arity} argument(s) here.")
        for argument in expression.arguments:
            check_arithmetic(argument, names, what)


def calculate(expression: Expression, names: Mapping[str, Any], what: str = "a parameter") -> float:
    """Return the value of arithmetic on named numbers."""
    check_arithmetic(expression, names, what)
    return float(evaluate(expression, {**CONSTANTS, **names}))
