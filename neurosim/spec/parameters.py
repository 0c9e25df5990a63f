"""Giving each `$name` in a document its parameter's value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from neurosim.equations.parser import NAME, EquationError, parse_expression
from neurosim.equations.primitives import CONSTANTS, PRIMITIVES, calculate
from neurosim.equations.tree import Call, symbols, walk
from neurosim.errors import InputError, Location, suggest
from neurosim.spec.fields import in_milliseconds
from neurosim.spec.limits import MAX_DEPTH, Tally
from neurosim.spec.values import Text, Tree, adopt

_REFERENCE = re.compile(rf"\$({NAME})")
# Words for people, where a $ is just a $.
_PROSE = {"caption", "description", "label", "paper", "says", "title"}


_in_reach: ContextVar[Mapping[str, Any]] = ContextVar("parameters")


@contextmanager
def reaching(parameters: Mapping[str, Any]) -> Iterator[None]:
    """Let the formulas that are checked in the block read these parameters."""
    token = _in_reach.set(parameters)
    try:
        yield
    finally:
        _in_reach.reset(token)


def parameters_in_reach() -> Mapping[str, Any]:
    return _in_reach.get({})


def without_dollars(text: str) -> str:
    return _REFERENCE.sub(r"\1", text)


class Substitution:
    def __init__(self, parameters: Tree) -> None:
        self.parameters = parameters
        self.values: dict[str, Any] = {}
        self.pending: list[str] = []
        self.tally = Tally()

    def parameter(self, name: str, where: Location, depth: int) -> Any:
        if name not in self.parameters:
            hint = suggest(name, self.parameters)
            raise InputError(f'"${name}" is not a parameter.{hint}', where)
        if len(self.pending) > MAX_DEPTH:
            raise InputError(f"parameters refer to each other more than {MAX_DEPTH} deep.", where)
        if name in self.pending:
            loop = " → ".join([*self.pending, name])
            raise InputError(f"parameters are defined by each other: {loop}.", where)
        if name not in self.values:
            self.pending.append(name)
            value = in_milliseconds(self.apply(self.parameters[name], where, depth))
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(
                    f'the parameter "{name}" is {value}.', self.parameters.places[name]
                )
            self.values[name] = value
            self.pending.pop()
        return self.values[name]

    def text(self, text: Text, depth: int) -> Any:
        names = _REFERENCE.findall(text)
        if not names:
            return text
        if _REFERENCE.fullmatch(text.strip()):
            return adopt(self.parameter(names[0], text.where, depth), text.where, self.tally, depth)
        try:
            expression = parse_expression(without_dollars(text))
        except EquationError:
            return text
        if not set(symbols(expression)) <= {*names, *CONSTANTS}:
            return text
        values = {name: self.parameter(name, text.where, depth) for name in names}
        calls = {node.function for node in walk(expression) if isinstance(node, Call)}
        # It is a formula then, which only its setting can evaluate.
        if not calls <= PRIMITIVES.keys():
            return text
        try:
            result = calculate(expression, values)
        except InputError as error:
            raise InputError(error.message, text.where) from None
        return int(result) if result.is_integer() else result

    def apply(self, value: Any, where: Location, depth: int = 0) -> Any:
        """Return a copy of a document's value with the parameters put in."""
        self.tally.add_value(depth, where)
        if isinstance(value, list):
            return [self.apply(item, where, depth + 1) for item in value]
        if not isinstance(value, Tree):
            return self.text(value, depth) if isinstance(value, Text) else value
        tree = Tree(value.where)
        for key, item in value.items():
            if value is self.parameters:
                filled = self.parameter(key, value.places[key], depth + 1)
            elif key in _PROSE and isinstance(item, Text) and not _REFERENCE.fullmatch(item):
                filled = item
            else:
                filled = self.apply(item, value.places[key], depth + 1)
            tree.put(key, filled, value.places[key])
            if isinstance(item, Text) and filled is not item and (found := _REFERENCE.search(item)):
                name = found[1]
                tree.from_parameter[key] = (
                    f'the parameter "{name}", at {self.parameters.places[name]}'
                )
        return tree
