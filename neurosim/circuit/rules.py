"""Adding the learning rules of connections and layers to a circuit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import DT, Axes, Define, Learner, Memory, Reduce, owner_of
from neurosim.circuit.operators import OneToOne, Plastic, Sparse
from neurosim.circuit.scope import Scope, check_variable_name, read_equations
from neurosim.circuit.units import coordinates, read_fitting
from neurosim.equations.calculus import filled
from neurosim.equations.parser import NAME, parse_expression
from neurosim.equations.primitives import calculate
from neurosim.equations.tree import Equation, Expression, Symbol, symbols
from neurosim.errors import describe_shape, suggest
from neurosim.spec.model import BoundSpec, RuleSpec
from neurosim.spec.origin import Origin


def rule_equations(rule: RuleSpec, origin: Origin) -> tuple[Equation, ...]:
    return read_equations(rule.text, origin / "equations") if rule.text else ()


def check_initial_names(names: Mapping[str, Any], states: list[str], origin: Origin) -> None:
    for name in names:
        if name not in states:
            raise (origin / "initial" / name).error(
                f'"{name}" is not a state, so it has no initial value.{suggest(name, states)}'
            )


@dataclass
class _OneToOneScope(Scope):
    """A unit has one input here, so a reduction over its inputs is that input."""

    def reduce(self, function: str, argument: Expression, counts: dict[str, int]) -> Expression:
        own = [name for name in symbols(argument) if name in self.names]
        if counts or function == "winners" or all(owner_of(name) == "post" for name in own):
            return super().reduce(function, argument, counts)
        return self.lower(argument)


@dataclass
class RuleBuilder:
    graph: Graph
    owner: str
    rule: RuleSpec
    parameters: Mapping[str, Any]
    origin: Origin
    bounds: Sequence[BoundSpec] = ()
    # All variables of layers, any of which a connection's rule may read as a third factor.
    elsewhere: Sequence[str] = ()

    def learner(self, reads: tuple[str, ...], writes: tuple[str, ...]) -> None:
        rule, bounds = self.rule, tuple(bound.plugin for bound in self.bounds)
        self.graph.learners[self.owner] = Learner(
            rule.form, rule.plugin, rule.each_step, reads, writes, self.origin, bounds
        )

    def on_layer(self, names: Mapping[str, Expression], activity: str) -> None:
        plugin = self.rule.plugin
        if self.rule.form == "equations":
            self.add_equations(Scope, (self.owner,), names)
        elif plugin and self.rule.form == "fit" and plugin.variables:
            writes = tuple(f"{self.owner}.{name}" for name in plugin.variables)
            for variable in writes:
                self.graph.widen(variable, (self.owner,))
            self.learner((activity,), writes)
        else:
            raise self.origin.error(f'the rule "{self.rule.kind}" is for connections, not layers.')

    def on_connection(self, names: Mapping[str, str], activity: str) -> None:
        """`names` gives the circuit's variable for `pre`, `post`, `post.slow` and the like."""
        weights = f"{self.owner}.w"
        if self.rule.plugin and self.rule.plugin.variables:
            raise self.origin.error(f'the rule "{self.rule.kind}" is for layers, not connections.')
        if self.rule.form == "fit":
            self.learner((activity,), (weights,))
            return
        form = self.graph.memory[weights]
        if not isinstance(form, Plastic):
            raise self.origin.error(
                "this rule changes single weights, so they must be dense, sparse or one-to-one. "
                "Low-rank weights and convolutions have no number for each synapse."
            )
        post, pre = f"{self.owner}:post", f"{self.owner}:pre"
        if isinstance(form, OneToOne):
            pre = post
        elif isinstance(form, Sparse):
            self.graph.patterns[pre] = form
        for axis, layer in zip((pre, post), self.graph.connections[self.owner][::-1], strict=True):
            self.graph.sizes[axis] = self.graph.sizes[layer]
            self.graph.shapes[axis] = self.graph.shapes[layer]
        axes = tuple(dict.fromkeys([post, pre]))
        self.graph.widen(weights, axes)
        # Copies, so that every rule reads the values from before any rule applied.
        copies: dict[str, Expression] = {}
        for name, variable in names.items():
            axis = pre if owner_of(name) == "pre" else post
            copy = Define(Symbol(variable), axis)
            copies[name] = self.graph.add(f"{self.owner}.#{name}", copy, self.origin, (axis,))
        if self.rule.form == "equations":
            self.add_synapse_equations(axes, copies | self.third_factors(post))
        elif "post" in names:
            self.add_update(axes, copies | self.third_factors(post))
        else:
            raise self.origin.error('the rule reads the target\'s "rate", but it has none.')

    def add_update(self, axes: Axes, names: Mapping[str, Expression]) -> None:
        graph, plugin = self.graph, self.rule.plugin
        assert plugin
        scope = Scope(graph, self.owner, axes, names, dict(plugin), self.origin, f"{self.owner}.")
        reads = [f"{self.owner}.#pre", f"{self.owner}.#post"]
        for name, text in plugin.reads.items():
            value = Define(scope.of(name, self.origin).checked(text))
            reads.append(graph.add(f"{self.owner}.#read {name}", value, self.origin).name)
        for name, side in plugin.keeps.items():
            sides = {"post": axes[:1], "pre": axes[-1:], "synapse": axes}
            if side not in sides:
                raise self.origin.error(f'its rule must keep "{name}" for post, pre or synapse.')
            graph.widen(f"{self.owner}.{name}", sides[side])
        self.start_all(list(plugin.keeps), axes, dict(plugin))
        self.learner(tuple(reads), tuple(f"{self.owner}.{n}" for n in ["w", *plugin.keeps]))

    def third_factors(self, axis: str) -> dict[str, Expression]:
        """Return the `layer.variable`s that the rule reads: one value, or one for each target."""
        graph, plugin, factors = self.graph, self.rule.plugin, dict[str, Expression]()
        texts = [self.rule.text, *(plugin.reads.values() if plugin else self.parameters.values())]
        texts += [value for _, value in plugin or ()]
        for name in re.findall(
            rf"{NAME}\.{NAME}", " ".join(x for x in texts if isinstance(x, str))
        ):
            layer, copy = owner_of(name), f"{self.owner}.#{name}"
            if layer in ("pre", "post") or name not in self.elsewhere:
                continue
            graph.widen(name, (layer,))
            if graph.sizes[layer] == 1:
                one = graph.helper(layer, Reduce("sum", Symbol(name), layer), self.origin)
                factors[name] = graph.add(copy, Define(one), self.origin)
            elif graph.sizes[layer] == graph.sizes[axis]:
                factors[name] = graph.add(copy, Define(Symbol(name), axis), self.origin, (axis,))
            elif name in re.sub("#.*", "", self.rule.text or name):
                raise self.origin.error(
                    f'to read "{name}", its layer must have 1 unit or as many as the target, '
                    f"which has {graph.sizes[axis]}. Else connect it to an input of the target."
                )
        return factors

    def add_bounds(self, kind: type[Scope], axes: Axes) -> None:
        """Write each bound into the weights' next value."""
        graph, name, state = self.graph, f"{self.owner}.w", self.graph.states[f"{self.owner}.w"]
        new = state.change
        if state.integrated:
            new = filled("w + dt * slope", w=Symbol(name), dt=DT, slope=new)
        post, pre = (
            graph.fix(
                f"{self.owner}.#unit of {a}", coordinates("index", graph.shapes[a], None), (a,)
            )
            for a in (axes[0], axes[-1])
        )
        for index, bound in enumerate(self.bounds):
            names = {
                "w": graph.helper(self.owner, Define(new), self.origin),
                "old": Symbol(name),
                "own": filled("post == pre", post=post, pre=pre),
            }
            prefix = f"{self.owner}.bound {index}."
            scope = kind(graph, self.owner, axes, names, dict(bound.plugin), self.origin, prefix)
            new = scope.checked(bound.plugin.formula)
        graph.states[name] = replace(state, change=new, integrated=False)

    def add_synapse_equations(self, axes: Axes, copies: dict[str, Expression]) -> None:
        forms = {e.target: e.form for e in rule_equations(self.rule, self.origin)}
        if forms.get("w", "defined") == "defined":
            raise self.origin.error('a rule must change the weights: "w <- …" or "dw/dt = …".')
        if taken := forms.keys() & {"pre", "post"}:
            raise self.origin.error(f'a rule can read "{min(taken)}" but not set it.')
        if self.rule.plugin is None:
            for name in ["pre", "post", *forms]:
                check_variable_name(name, self.parameters, self.origin / "equations")
        names = copies | {name: Symbol(f"{self.owner}.{name}") for name in forms}
        kind = Scope if len(axes) == 2 else _OneToOneScope
        self.add_equations(kind, axes, names)
        if self.bounds:
            self.add_bounds(kind, axes)

    def add_equations(self, kind: type[Scope], axes: Axes, names: Mapping[str, Expression]) -> None:
        plugin = self.rule.plugin
        settings = dict(plugin) if plugin else self.parameters
        prefix = f"{self.owner}." if plugin else ""
        scope = kind(self.graph, self.owner, axes, names, settings, self.origin, prefix)
        equations = rule_equations(self.rule, self.origin)
        for equation in equations:
            if equation.form == "integrated" and not self.rule.each_step:
                raise self.origin.error(
                    f'a rule applied once a stimulus has no dt: write "{equation.target} <- …".'
                )
            scope.add_equation(equation, self.origin / "equations", None)
        states = [equation.target for equation in equations if equation.form != "defined"]
        if not states:
            raise self.origin.error('a rule must change something, with "<-" or "d…/dt".')
        own = [name for name in states if f"{self.owner}.{name}" not in self.graph.memory]
        self.start_all(own, axes, settings)
        self.learner((), tuple(f"{self.owner}.{name}" for name in states))

    def start_all(self, names: list[str], axes: Axes, settings: Mapping[str, Any]) -> None:
        initial = {**(self.rule.plugin.initial if self.rule.plugin else {}), **self.rule.initial}
        check_initial_names(initial, names, self.origin)
        for name in names:
            with (self.origin / "initial" / name).blamed():
                self.start(name, initial.get(name, 0), axes, {**self.parameters, **settings})

    def start(
        self, name: str, value: Path | str | float, axes: Axes, known: Mapping[str, Any]
    ) -> None:
        graph, variable = self.graph, f"{self.owner}.{name}"
        if not isinstance(value, Path):
            graph.memory[variable] = np.array([calculate(parse_expression(str(value)), known)])
            return
        sizes = tuple(graph.sizes[axis] for axis in axes)
        values = read_fitting(value, [graph.shapes[axes[0]], sizes[:1], sizes])
        graph.widen(variable, axes if values.shape == sizes else axes[:1])
        graph.memory[variable] = values.reshape(sizes[0], -1)


def size_rule_variables(graph: Graph) -> None:
    """Spread each first value over the axes that its variable has turned out to need."""
    for learner in graph.learners.values():
        for name in learner.reads if learner.form == "update" else ():
            if len(graph.axes[name]) > 1:
                raise learner.origin.error('what a rule "reads" cannot mix pre and post.')
    for name in [name for learner in graph.learners.values() for name in learner.writes]:
        if isinstance(value := graph.memory.get(name), np.ndarray):
            axes = graph.axes[name]
            if len(axes) < 2:
                graph.memory[name] = np.broadcast_to(value.ravel(), graph.extent(axes))
                continue
            value = np.broadcast_to(value, [graph.sizes[axis] for axis in axes])
            pattern = graph.patterns.get(axes[1])
            graph.memory[name] = value[pattern.targets, pattern.sources] if pattern else value


def restore(graph: Graph, saved: Memory, origin: Origin) -> None:
    """Give rules' variables and layers' fits their saved values. Weights already have theirs."""
    learnable = {name for learner in graph.learners.values() for name in learner.writes}
    learnable |= {f"{name}.w" for name in graph.connections}
    if saved and not learnable & saved.keys():
        owners = ", ".join(sorted(set(map(owner_of, saved))))
        raise origin.error(
            f"this circuit has nothing of what that run learned, which is: {owners}."
        )
    for name in learnable & saved.keys():
        value = saved[name]
        if isinstance(value, np.ndarray) and value.shape != (due := graph.extent(graph.axes[name])):
            found = describe_shape(value.shape)
            raise origin.error(
                f'the saved "{name}" is {found}, but here it is {describe_shape(due)}.'
            )
        graph.memory[name] = value
