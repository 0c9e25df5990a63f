"""Expressions that watch a whole circuit: a phase's `until`, and a calibration's measure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import Define, Reduce, owner_of, variables_in
from neurosim.circuit.scope import Scope
from neurosim.equations.tree import Expression, Symbol
from neurosim.errors import InputError, suggest
from neurosim.spec.origin import Origin


def probe_name(phase: str, purpose: str) -> str:
    return f"{phase}:{purpose}.#value"


@dataclass
class _ProbeScope(Scope):
    """Layers of one size share an axis here, so they can be compared unit for unit."""

    def symbol(self, name: str) -> Expression:
        variable = self.names.get(name)
        if "." not in name or not isinstance(variable, Symbol):
            return super().symbol(name)
        layer = owner_of(name)
        size = self.graph.sizes[layer]
        if size == 1:
            return self.graph.helper(self.owner, Reduce("sum", variable, layer), self.origin)
        self.graph.sizes[f"#{size}"] = size
        return self.graph.helper(self.owner, Define(variable, f"#{size}"), self.origin)

    def hint(self, name: str) -> str:
        owned = [known for known in self.names if known.endswith(f".{name}")]
        if owned:
            return f' Did you mean "{owned[-1]}"?'
        return suggest(name, [*self.names, *self.parameters, "steady"])

    def reduced_axis(self, value: Expression) -> str:
        for name in variables_in(value):
            operation = self.graph.operations[name]
            if isinstance(operation, Define | Reduce) and operation.axis:
                return operation.axis
            if isinstance(operation, Define):
                return self.reduced_axis(operation.expression)
        raise InputError("a sum, mean, maximum or minimum here needs a layer's variable in it.")


def add_probe(
    graph: Graph,
    name: str,
    text: str,
    variables: list[str],
    parameters: Mapping[str, Any],
    origin: Origin,
) -> None:
    names = {variable: Symbol(variable) for variable in variables}
    scope = _ProbeScope(graph, owner_of(name), (), names, parameters, origin)
    graph.add(name, Define(scope.checked(text)), origin)


def check_probe(graph: Graph, name: str) -> None:
    """Once axes are known, make sure that a probe gives one number."""
    origin = graph.origins[name]
    for variable, operation in graph.operations.items():
        if owner_of(variable) == owner_of(name) and isinstance(operation, Define | Reduce):
            mixed = len(graph.axes_of(operation.expression)) > 1
            if mixed:
                raise origin.error("layers of different sizes cannot be combined unit for unit.")
    if graph.axes[name]:
        raise origin.error(
            "this has a value for each unit, where one number is needed. "
            "Use max(…) for any unit, min(…) for all, or sum(…)."
        )
