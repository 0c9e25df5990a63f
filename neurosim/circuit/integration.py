"""Methods of integration, written out as operations, so that every engine has them all.

Each leaves a state with the slope along which one Euler step lands where the method does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import (
    DT,
    Clock,
    Define,
    Noise,
    owner_of,
    reads,
    renamed,
    upstream,
    variables_in,
)
from neurosim.equations.calculus import ONE, ZERO, derivative, filled, substituted
from neurosim.equations.primitives import evaluate
from neurosim.equations.tree import Expression, Number, Symbol


def _definitions(graph: Graph, expression: Expression) -> Iterator[tuple[str, Expression]]:
    """Yield the elementwise definitions that lead up to an expression, in order."""
    found: dict[str, Expression] = {}
    pending = list(variables_in(expression))
    while pending:
        operation = graph.operations.get(name := pending.pop())
        if name not in found and isinstance(operation, Define):
            found[name] = operation.expression
            pending += reads(operation)
    order = TopologicalSorter({name: variables_in(x) for name, x in found.items()}).static_order()
    return ((name, found[name]) for name in order if name in found)


def _kept(graph: Graph, state: str, expression: Expression) -> Expression:
    return graph.helper(owner_of(state), Define(expression), graph.origins[state])


def _own_slope(
    graph: Graph,
    expression: Expression,
    by: str,
    keep: Callable[[Expression], Expression],
    linear: bool = False,
) -> Expression:
    """Differentiate by a variable, with connections and sums over the layer held as they are."""
    slopes: dict[str, Expression] = {by: ONE}
    for name, definition in _definitions(graph, expression):
        slope = derivative(definition, lambda v: slopes.get(v, ZERO), linear)
        slopes[name] = slope if isinstance(slope, Number) else keep(slope)
    return derivative(expression, lambda v: slopes.get(v, ZERO), linear)


def time_constant(graph: Graph, state: str) -> float:
    """Return the shortest time constant of a state's own decay, if it is known beforehand."""
    change = graph.states[state].change
    known: dict[str, Any] = dict(graph.constants)
    known |= {name: v for name, v in graph.memory.items() if name not in graph.states}

    def value(expression: Expression) -> Any:
        if any(known.get(name) is None for name in variables_in(expression)):
            return None
        return evaluate(expression, known)

    def keep(slope: Expression) -> Expression:
        known[name := f"#{len(known)}"] = value(slope)
        return Symbol(name)

    for name, definition in _definitions(graph, change):
        known[name] = value(definition)
    slope = value(_own_slope(graph, change, state, keep, linear=True))
    fastest = 0 if slope is None else -float(np.min(slope))
    return 1 / fastest if 0 < fastest < math.inf else math.inf


def _noises(graph: Graph, state: str) -> dict[str, Expression]:
    """Return each noise in a state's derivative, with what multiplies it."""
    change, sizes = graph.states[state].change, {}
    for name in sorted(upstream(graph.operations, variables_in(change))):
        if isinstance(graph.operations.get(name), Noise):
            sizes[name] = _own_slope(graph, change, name, partial(_kept, graph, state))
            # Noise that is held for a step means Stratonovich's calculus there. Euler's is Itô's.
            if state in upstream(graph.operations, variables_in(sizes[name])):
                raise graph.origins[state].error(
                    f'the method "{graph.states[state].method}" takes only noise whose size does '
                    'not depend on the state. Use "euler".'
                )
    return sizes


def _exponential(graph: Graph, name: str, noises: Mapping[str, Expression]) -> Expression:
    """The step that is exact if the derivative is linear in the state, and all else stays."""
    keep = partial(_kept, graph, name)

    def share(exponent: Expression) -> Expression:
        return keep(filled("where(z == 0, 1, expm1(z) / where(z == 0, 1, z))", z=exponent))

    change = graph.states[name].change
    exponent = keep(filled("slope * dt", slope=_own_slope(graph, change, name, keep), dt=DT))
    slope = filled("change * share", change=change, share=(drift := share(exponent)))
    # Variances add, and not sizes, so noise decays within the step by another share.
    for noise, size in noises.items():
        spread = share(filled("2 * z", z=exponent))
        extra = keep(filled("(sqrt(spread) - drift) * size", spread=spread, drift=drift, size=size))
        slope = filled("slope + extra * noise", slope=slope, extra=extra, noise=Symbol(noise))
    return slope


def _stage(
    graph: Graph, slopes: Mapping[str, Expression], stage: int, share: float
) -> dict[str, Expression]:
    """Evaluate the derivatives again, a share of a step further along some slopes."""
    names: dict[str, str] = {}

    def twin(name: str) -> str:
        names[name] = f"{name}#{stage}"
        graph.widen(names[name], graph.axes.get(name, ()))
        return names[name]

    for name, slope in slopes.items():
        ahead = filled("x + share * dt * k", x=Symbol(name), share=Number(share), dt=DT, k=slope)
        graph.add(twin(name), Define(ahead), graph.origins[name])
    derivatives = {name: graph.states[name].change for name in slopes}
    needed = upstream(graph.operations, [v for e in derivatives.values() for v in variables_in(e)])
    # Each stage has its own delay line, which keeps the method's order.
    delayed: list[str] = []
    while fresh := sorted(needed & graph.delays.keys() - set(delayed)):
        delayed += fresh
        needed |= upstream(graph.operations, [graph.delays[name][0] for name in fresh])
    for name in delayed:
        graph.origins[twin(name)] = graph.origins[name]
    for name, operation in list(graph.operations.items()):
        if name in needed and operation == Clock():
            later = filled("steps + share", steps=Symbol(name), share=Number(share))
            graph.add(twin(name), Define(later), graph.origins[name])
        elif name in needed and (moved := renamed(operation, names)) != operation:
            graph.add(twin(name), moved, graph.origins[name])
    for name in delayed:
        source, steps = graph.delays[name]
        graph.delays[names[name]] = names.get(source, source), steps
    symbols = {old: Symbol(new) for old, new in names.items()}
    return {
        name: graph.add(
            f"{name}#slope{stage}", Define(substituted(change, symbols)), graph.origins[name]
        )
        for name, change in derivatives.items()
    }


def _runge_kutta(graph: Graph, names: list[str]) -> None:
    stages: list[Mapping[str, Expression]] = [
        {
            n: graph.add(f"{n}#slope", Define(graph.states[n].change), graph.origins[n])
            for n in names
        }
    ]
    for stage, share in enumerate([0.5, 0.5, 1], start=2):
        stages.append(_stage(graph, stages[-1], stage, share))
    for name in names:
        slopes = {letter: stage[name] for letter, stage in zip("abcd", stages, strict=True)}
        mean = filled("(a + 2 * (b + c) + d) / 6", **slopes)
        graph.states[name] = replace(graph.states[name], change=mean, derivative=slopes["a"])


def integrate(graph: Graph) -> None:
    """Give each integrated state of a layer its method's slope. The graph must be sorted."""
    states = {name: state for name, state in graph.states.items() if state.method}
    for name, state in states.items():
        graph.states[name] = replace(state, derivative=state.change)
        noises = {} if state.method == "euler" else _noises(graph, name)
        if state.method == "exponential_euler":
            slope = _exponential(graph, name, noises)
            graph.states[name] = replace(graph.states[name], change=slope)
    if staged := [name for name, state in states.items() if state.method == "rk4"]:
        _runge_kutta(graph, staged)
