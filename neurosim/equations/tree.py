"""The tree of an expression. Operators are calls, so `a + b` is `Call("+", (a, b))`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Symbol:
    name: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Expression, ...]
    keywords: tuple[tuple[str, Expression], ...] = ()


Expression = Number | Symbol | Call


@dataclass(frozen=True)
class Equation:
    """`x = …` defines, `dx/dt = …` integrates and `x <- …` steps."""

    target: str
    form: Literal["defined", "integrated", "stepped"]
    expression: Expression
    line: int


def walk(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += [value for _, value in reversed(node.keywords)]
            pending += reversed(node.arguments)


def symbols(expression: Expression) -> list[str]:
    """Return the names that an expression reads, in order of first use."""
    return list(dict.fromkeys(node.name for node in walk(expression) if isinstance(node, Symbol)))
