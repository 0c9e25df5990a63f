"""Adding the learning rules of connections and layers to a circuit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.arrays import Array, Shape, read_array
from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import Axes, Define, Learner, owner_of
from neurosim.circuit.operators import Dense, LowRank, OneToOne
from neurosim.circuit.scope import Scope, check_variable_name, read_equations
from neurosim.equations.parser import parse_expression
from neurosim.equations.primitives import calculate
from neurosim.equations.tree import Equation, Expression, Symbol, symbols
from neurosim.errors import InputError, describe_shape, suggest
from neurosim.spec.model import RuleSpec
from neurosim.spec.origin import Origin


def rule_equations(rule: RuleSpec, origin: Origin) -> tuple[Equation, ...]:
    return read_equations(rule.text, origin / "equations") if rule.text else ()


def read_fitting(path: Path, shapes: list[Shape]) -> Array:
    """Read an array that has one of some shapes."""
    values = read_array(path)
    if values.shape not in shapes:
        wanted = " or ".join(dict.fromkeys(map(describe_shape, shapes)))
        raise InputError(f"{path.name} is {describe_shape(values.shape)}, but must be {wanted}.")
    return values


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

    def learner(self, reads: tuple[str, ...], writes: tuple[str, ...]) -> None:
        rule = self.rule
        self.graph.learners[self.owner] = Learner(
            rule.form, rule.plugin, rule.each_step, reads, writes, self.origin
        )

    def on_layer(self, names: Mapping[str, Expression], shape: Shape, activity: str) -> None:
        plugin = self.rule.plugin
        if self.rule.form == "equations":
            self.add_equations(Scope, (self.owner,), names, shape)
        elif plugin and self.rule.form == "fit" and plugin.variables:
            writes = tuple(f"{self.owner}.{name}" for name in plugin.variables)
            for variable in writes:
                self.graph.widen(variable, (self.owner,))
            self.learner((activity,), writes)
        else:
            raise self.origin.error(f'the rule "{self.rule.kind}" is for connections, not layers.')

    def on_connection(self, names: Mapping[str, str], post_shape: Shape, activity: str) -> None:
        """`names` gives the circuit's variable for `pre`, `post`, `post.slow` and the like."""
        weights = f"{self.owner}.w"
        if self.rule.plugin and self.rule.plugin.variables:
            raise self.origin.error(f'the rule "{self.rule.kind}" is for layers, not connections.')
        if self.rule.form == "fit":
            self.learner((activity,), (weights,))
            return
        form = self.graph.memory[weights]
        if isinstance(form, LowRank) or not (isinstance(form, Dense) or self.rule.text):
            raise self.origin.error("this rule changes single weights, so they must be dense.")
        post, pre = f"{self.owner}:post", f"{self.owner}:pre"
        if isinstance(form, OneToOne):
            pre = post
        self.graph.sizes[post], self.graph.sizes[pre] = form.shape
        axes = tuple(dict.fromkeys([post, pre]))
        self.graph.widen(weights, axes)
        # Copies, so that every rule reads the values from before any rule applied.
        copies: dict[str, Expression] = {}
        for name, variable in names.items():
            axis = pre if owner_of(name) == "pre" else post
            copy = Define(Symbol(variable), axis)
            copies[name] = self.graph.add(f"{self.owner}.#{name}", copy, self.origin, (axis,))
        if self.rule.form == "equations":
            self.add_synapse_equations(axes, copies, post_shape)
        elif "post" in names:
            self.learner((f"{self.owner}.#pre", f"{self.owner}.#post"), (weights,))
        else:
            raise self.origin.error('the rule reads the target\'s "rate", but it has none.')

    def add_synapse_equations(
        self, axes: Axes, copies: dict[str, Expression], shape: Shape
    ) -> None:
        forms = {e.target: e.form for e in rule_equations(self.rule, self.origin)}
        if forms.get("w", "defined") == "defined":
            raise self.origin.error('a rule must change the weights: "w <- …" or "dw/dt = …".')
        if taken := forms.keys() & {"pre", "post"}:
            raise self.origin.error(f'a rule can read "{min(taken)}" but not set it.')
        if self.rule.plugin is None:
            for name in ["pre", "post", *forms]:
                check_variable_name(name, self.parameters, self.origin / "equations")
        names = copies | {name: Symbol(f"{self.owner}.{name}") for name in forms}
        self.add_equations(Scope if len(axes) == 2 else _OneToOneScope, axes, names, shape)

    def add_equations(
        self, kind: type[Scope], axes: Axes, names: Mapping[str, Expression], shape: Shape
    ) -> None:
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
        initial = {**(plugin.initial if plugin else {}), **self.rule.initial}
        check_initial_names(initial, own, self.origin)
        for name in own:
            with (self.origin / "initial" / name).blamed():
                self.start(name, initial.get(name, 0), axes, shape, {**self.parameters, **settings})
        self.learner((), tuple(f"{self.owner}.{name}" for name in states))

    def start(
        self,
        name: str,
        value: Path | str | float,
        axes: Axes,
        shape: Shape,
        known: Mapping[str, Any],
    ) -> None:
        variable = f"{self.owner}.{name}"
        if not isinstance(value, Path):
            self.graph.memory[variable] = np.array([calculate(parse_expression(str(value)), known)])
            return
        extent = tuple(self.graph.sizes[axis] for axis in axes)
        values = read_fitting(value, [shape, extent[:1], extent])
        kept = axes if values.shape == extent else axes[:1]
        self.graph.widen(variable, kept)
        # With room for the pre axis, should the variable turn out to need it.
        self.graph.memory[variable] = values.reshape(extent[0], -1)
