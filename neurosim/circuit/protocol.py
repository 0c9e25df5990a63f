"""What a phase does to a circuit: values that change between segments, clamps and lesions."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import (
    DT,
    STIMULUS,
    Clock,
    Define,
    Given,
    Transform,
    owner_of,
    renamed,
    upstream,
)
from neurosim.circuit.scope import Scope
from neurosim.circuit.shapes import layer_named
from neurosim.equations.calculus import ONE, ZERO, filled, substituted
from neurosim.equations.tree import Expression, Symbol, symbols
from neurosim.errors import suggest
from neurosim.spec.model import Model
from neurosim.spec.origin import Origin
from neurosim.spec.protocol import Changes, Segment


@dataclass(frozen=True)
class Span:
    """Some steps of each stimulus, and what holds during them."""

    changes: Changes
    origin: Origin
    start: int = 0
    stop: float = math.inf
    # The constants that differ here from the phase's.
    constants: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Protocol:
    # Where spans overlap, the later one wins.
    spans: Sequence[Span] = ()
    # Whether states start where the phase before left them.
    carry: bool = False


@dataclass
class Intervention:
    """Applies a protocol to a graph that is otherwise complete."""

    graph: Graph
    model: Model
    scopes: Mapping[str, Scope]
    # The variable that holds what each connection delivers, and those that connections send.
    arrivals: Mapping[str, str]
    sent: Sequence[str]
    # For each clamped state: where and when it is held, and at what.
    held: list[tuple[str, Expression, Expression]] = field(default_factory=list)

    def apply(self, spans: Sequence[Span]) -> None:
        for index, span in enumerate(spans):
            for target, clamp in span.changes.clamp.items():
                here = span.origin / "clamp" / target
                variable = self.variable(target, here)
                scope = self.scopes[owner_of(variable)].of(f"clamp of {variable}", here)
                during = self.during(span, index, scope.owner)
                mask = filled("a and b", a=during, b=scope.checked(clamp.where))
                self.clamp(variable, mask, scope.checked(clamp.to), here)
                if during == ONE and clamp.where == "1" and variable in self.graph.states:
                    state = self.graph.states[variable]
                    self.graph.states[variable] = replace(state, time_constant=math.inf)
            for number, lesion in enumerate(span.changes.lesion):
                here = span.origin / "lesion" / number
                variables = self.outputs(lesion.of, here)
                scope = self.scopes[owner_of(variables[0])].of(f"lesion of {lesion.of}", here)
                during = self.during(span, index, scope.owner)
                mask = filled("a and b", a=during, b=scope.checked(lesion.where))
                for variable in variables:
                    self.clamp(variable, mask, ZERO, here)
            if isinstance(span.changes, Segment) and not span.changes.stimulus:
                self.blank(span, index)
        self.vary_constants(spans)
        self.graph.sort()

    def variable(self, reference: str, origin: Origin) -> str:
        layer = layer_named(self.model, reference, origin)
        name, names = reference.partition(".")[2] or "rate", self.scopes[layer].names
        if name not in names:
            raise origin.error(
                f'the layer "{layer}" has no variable "{name}".{suggest(name, names)}'
            )
        return f"{layer}.{name}"

    def outputs(self, name: str, origin: Origin) -> list[str]:
        """Return what a connection delivers, or a layer's rate and all else that it sends."""
        if name in self.arrivals:
            return [self.arrivals[name]]
        fed = [self.variable(x.source, origin) for x in self.model.layers.values() if x.source]
        rates = [f"{layer}.rate" for layer, scope in self.scopes.items() if "rate" in scope.names]
        if found := sorted({v for v in [*self.sent, *fed, *rates] if owner_of(v) == name}):
            return found
        hint = suggest(name, {*self.scopes, *self.arrivals} - {name})
        raise origin.error(f'"{name}" is not a connection, or a layer that sends anything.{hint}')

    def blank(self, span: Span, index: int) -> None:
        """Silence the stimulus: after any plugin layers, since they run before the steps."""
        graph, origin = self.graph, span.origin / "stimulus"
        inputs = [f"{name}.rate" for name, x in self.model.layers.items() if x.kind == "input"]
        if not inputs:
            raise origin.error('there is no layer of kind "input" to blank. Use "set" or "clamp".')
        moving = {name for name, state in graph.states.items() if state.initial is not None}
        filtered: set[str] = set()
        for name, operation in graph.operations.items():
            before = (
                upstream(graph.operations, [name]) if isinstance(operation, Transform) else set()
            )
            if STIMULUS in before and not before & moving:
                filtered |= before
        for name in inputs:
            if name not in filtered:
                self.clamp(name, self.during(span, index, owner_of(name)), ZERO, origin)
        for name in sorted(filtered & graph.operations.keys()):
            if STIMULUS in upstream(graph.operations, [name]):
                self.redirect(name, cut := f"{name}#cut{len(graph.operations)}", but=filtered)
                mask = self.during(span, index, owner_of(name))
                silenced = filled("where(mask, 0, x)", mask=mask, x=Symbol(name))
                graph.add(cut, Define(silenced), origin, graph.axes[name])

    def constant(self, name: str, value: float) -> Symbol:
        self.graph.constants[f"$#{name}"] = value
        return Symbol(f"$#{name}")

    def during(self, span: Span, index: int, owner: str) -> Expression:
        if span.stop == math.inf:
            return ONE
        taken = self.graph.add(f"{owner}.#taken", Clock(since="stimulus"), span.origin)
        start = self.constant(f"start {index}", span.start)
        stop = self.constant(f"stop {index}", span.stop)
        return filled("start <= taken < stop", start=start, taken=taken, stop=stop)

    def redirect(self, old: str, new: str, but: Collection[str] = ()) -> None:
        """Make all that reads one name read another."""
        graph, names = self.graph, {old: Symbol(new)}
        for name, operation in graph.operations.items():
            if name not in but:
                graph.operations[name] = renamed(operation, {old: new})
        for name, state in graph.states.items():
            if name not in but:
                initial = state.initial and substituted(state.initial, names)
                change = substituted(state.change, names)
                graph.states[name] = replace(state, change=change, initial=initial)
        for name, (source, steps) in graph.delays.items():
            graph.delays[name] = new if source == old else source, steps

    def vary_constants(self, spans: Sequence[Span]) -> None:
        """Make a variable of each constant that changes, in each layer or rule that reads it."""
        graph = self.graph
        for name in sorted({name for span in spans for name in span.constants}):
            readers = [n for n, x in graph.operations.items() if renamed(x, {name: ""}) != x]
            for n, state in graph.states.items():
                readers += [n] * (name in symbols(state.change) + symbols(state.initial or ZERO))
            for owner in sorted(set(map(owner_of, readers))):
                value: Expression = Symbol(name)
                for index, span in enumerate(spans):
                    if name in span.constants:
                        own = self.constant(f"{name} {index}", span.constants[name])
                        during = self.during(span, index, owner)
                        value = filled("where(a, b, c)", a=during, b=own, c=value)
                others = {n for n in [*graph.operations, *graph.states] if owner_of(n) != owner}
                self.redirect(name, variable := f"{owner}.#{name} now", but=others)
                graph.add(variable, Define(value), spans[0].origin)

    def clamp(self, variable: str, mask: Expression, value: Expression, origin: Origin) -> None:
        """Hold a variable at a value, wherever and whenever the mask is not zero."""
        graph, owner = self.graph, owner_of(variable)
        axes, free = graph.axes.get(variable, ()), Symbol(variable)
        if variable in graph.operations:
            free = graph.helper(owner, graph.operations[variable], graph.origins[variable], axes)
        elif variable not in graph.states or graph.states[variable].initial is None:
            raise origin.error(f'"{variable}" belongs to a rule, so it cannot be clamped.')
        # These read the variable as it would be without the clamp.
        later = {f"{owner}.#steps": filled("steps + 1", steps=Symbol(f"{owner}.#steps"))}
        where, now, after_step = (
            graph.helper(owner, Define(substituted(part, {variable: free})), origin)
            for part in (mask, value, substituted(value, later))
        )
        held = Define(filled("where(mask, value, free)", mask=where, value=now, free=free))
        if variable in graph.operations:
            graph.add(variable, held, graph.origins[variable])
            return
        # Others see the value at once. The state takes it too, and later goes on from there.
        seen = f"{variable}#held{len(self.held)}"
        self.redirect(variable, seen, but=[where.name, now.name, after_step.name])
        graph.add(seen, held, origin, axes)
        state = graph.states[variable]
        if state.integrated:
            resting = filled("where(mask, 0, change)", mask=where, change=state.change)
            graph.states[variable] = replace(state, change=resting)
        self.held.append((variable, where, after_step))

    def hold_states(self) -> None:
        """Call this once the states have their methods' slopes."""
        for name, mask, value in self.held:
            state = self.graph.states[name]
            free = state.change
            if state.integrated:
                free = filled("x + dt * slope", x=Symbol(name), dt=DT, slope=free)
            held = filled("where(mask, value, free)", mask=mask, value=value, free=free)
            self.graph.states[name] = replace(state, change=held, integrated=False)

    def carry_states(self) -> None:
        graph = self.graph
        for name, state in graph.states.items():
            if state.initial is not None:
                owner = owner_of(name)
                given = graph.helper(owner, Given("state", name), graph.origins[name], (owner,))
                graph.states[name] = replace(state, initial=given)
