"""Settings that are expressions, in the language of equations, evaluated in NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from neurosim.arrays import Array
from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import DT, Define, Reduce
from neurosim.circuit.scope import Scope
from neurosim.engines.batch import compute
from neurosim.equations.parser import parse_expression
from neurosim.equations.tree import Call, Symbol, symbols, walk
from neurosim.errors import InputError, Location, closest, suggest
from neurosim.spec.fields import Spec
from neurosim.spec.origin import Origin
from neurosim.spec.parameters import parameters_in_reach, without_dollars

_AXIS = "formula"


class _FormulaScope(Scope):
    def hint(self, name: str) -> str:
        return suggest(name, [*self.names, *self.parameters])


class Formula(Spec):
    """A number, or an expression that may read the model's parameters and draw at random."""

    shorthand = "text"

    text: str
    parameters: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        text, given = settings.get("text"), settings.get("parameters", {})
        if not (isinstance(text, str | int | float) and isinstance(given, Mapping)):
            raise InputError("expected a number, or an expression such as normal(0, 1).")
        # Kept beside the text, so that two formulas are equal only if they mean the same.
        known, bound = parameters_in_reach(), dict(given)
        pending = [text := without_dollars(str(text))]
        while pending:
            for name in symbols(parse_expression(without_dollars(pending.pop()))):
                if name in known and name not in bound:
                    bound[name] = known[name]
                    pending += [known[name]] * isinstance(known[name], str)
                elif name not in known and len(name) > 2 and (close := closest(name, known)):
                    # So that a misspelling can be told what it meant.
                    bound[close] = known[close]
        return {"text": text, "parameters": bound}

    def __str__(self) -> str:
        return self.text

    @property
    def is_random(self) -> bool:
        texts = [self.text, *(v for v in self.parameters.values() if isinstance(v, str))]
        parts = (x for text in texts for x in walk(parse_expression(without_dollars(text))))
        return any(isinstance(x, Call) and x.function in ("uniform", "normal") for x in parts)

    def evaluate(self, count: int, rng: np.random.Generator | None = None, **names: Array) -> Array:
        """Return `count` values, given as many of each name. Rows of such give rows of values."""
        nowhere = Origin(None, Location("a formula"))
        graph = Graph(nowhere, int(rng.integers(2**62)) if rng else 0)
        graph.sizes[_AXIS], graph.shapes[_AXIS] = count, (count,)
        given = {name: graph.fix(f"{_AXIS}.{name}", x, (_AXIS,)) for name, x in names.items()}
        scope = _FormulaScope(graph, _AXIS, (_AXIS,), given, self.parameters, nowhere)
        value = scope.lower(parse_expression(self.text))
        result: Symbol = graph.helper(_AXIS, Define(value), nowhere, (_AXIS,))
        if not all(
            isinstance(operation, Define | Reduce) and DT.name not in symbols(operation.expression)
            for operation in graph.operations.values()
        ):
            raise InputError(f'"{self}" cannot depend on time, noise or the stimulus.')
        graph.sort()
        graph.infer_axes()
        circuit = graph.finished()
        values = {name: np.atleast_2d(x) for name, x in graph.memory.items()}
        for name in graph.operations:
            values[name] = compute(circuit, name, values, {}, np.dtype(float))
        rows = any(np.ndim(x) > 1 for x in names.values())
        return np.require(values[result.name] if rows else values[result.name][0], requirements="W")
