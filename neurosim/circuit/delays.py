"""Delays on connections, as states that hold what is on its way."""

from __future__ import annotations

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import Past, State, owner_of
from neurosim.equations.calculus import ZERO
from neurosim.equations.tree import Symbol
from neurosim.spec.origin import Origin


def delayed(graph: Graph, source: str, steps: int, origin: Origin) -> str:
    """Return a variable that is another as it was some steps ago, or 0 before there was one."""
    name = f"{source}#delayed{steps}"
    graph.delays[name] = source, steps
    graph.origins[name] = origin
    graph.widen(name, (owner_of(source),))
    return name


def add_lines(graph: Graph) -> None:
    """A state lags what feeds it by one step, and a line holds the values of the other steps."""
    for name, (source, steps) in graph.delays.items():
        layer, origin = owner_of(name), graph.origins[name]
        if steps > 1:
            axis = f"#line of {name.replace('.', ' ')}"
            line = f"{axis}.#line"
            graph.sizes[axis] = (steps - 1) * graph.sizes[layer]
            graph.widen(line, (axis,))
            graph.states[line], graph.origins[line] = State(Symbol(line), False, ZERO), origin
            source = graph.add(f"{name}#due", Past(source, line, steps - 1), origin, (layer,)).name
        graph.states[name] = State(Symbol(source), False, ZERO)
