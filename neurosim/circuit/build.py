"""Building a checked circuit from a model, for stimuli of a given shape."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from functools import reduce
from pathlib import Path

from neurosim.arrays import Shape
from neurosim.circuit.delays import add_lines, delayed
from neurosim.circuit.graph import Graph
from neurosim.circuit.integration import integrate, time_constant
from neurosim.circuit.operations import (
    DT,
    STIMULUS,
    Circuit,
    Define,
    Frame,
    Learner,
    Memory,
    Send,
    Transform,
    owner_of,
    reads,
)
from neurosim.circuit.probes import add_probe, check_probe, probe_name
from neurosim.circuit.protocol import Intervention, Protocol
from neurosim.circuit.rules import (
    RuleBuilder,
    check_initial_names,
    restore,
    rule_equations,
    size_rule_variables,
)
from neurosim.circuit.scope import RESERVED, Scope, check_variable_name, read_equations
from neurosim.circuit.shapes import check_weights, first_weights, layer_named, layer_shapes
from neurosim.circuit.units import read_fitting
from neurosim.equations.parser import NAME
from neurosim.equations.tree import Call, Expression, Symbol, symbols
from neurosim.errors import describe_shape, suggest
from neurosim.spec.experiment import Experiment
from neurosim.spec.fields import whole_steps
from neurosim.spec.origin import Origin

# A longer sum is made in parts, since a tree that deep could not be compiled.
_TERMS = 50


def _total(terms: list[Expression]) -> Define:
    return Define(reduce(lambda a, b: Call("+", (a, b)), terms))


class _Builder:
    def __init__(
        self, experiment: Experiment, origin: Origin, stimulus: Shape, seed: int, saved: Memory
    ) -> None:
        self.saved = saved
        self.experiment, self.model = experiment, experiment.model
        self.root, self.origin = origin, origin / "model"
        self.seed = seed
        self.shapes = layer_shapes(self.model, self.origin, stimulus)
        self.graph = Graph(self.origin / "parameters", seed, constants={DT.name: experiment.dt})
        self.graph.shapes = dict(self.shapes)
        self.stimulus = stimulus
        self.graph.sizes = {name: math.prod(shape) for name, shape in self.shapes.items()}
        self.graph.sizes[STIMULUS] = math.prod(stimulus)
        self.graph.widen(STIMULUS, (STIMULUS,))
        self.ends = self.graph.connections
        self.scopes: dict[str, Scope] = {}
        # The variable that holds what each connection delivers.
        self.arrivals: dict[str, str] = {}
        # For each layer: the variables that it computes, and the connections into each input.
        self.own: dict[str, list[str]] = {}
        self.inputs: dict[str, dict[str, list[str]]] = {}

    def variables(self, layer: str) -> list[str]:
        return [*self.own[layer], *self.inputs[layer]]

    def all_variables(self) -> list[str]:
        return [f"{layer}.{name}" for layer in self.shapes for name in self.variables(layer)]

    def variable(self, reference: str, origin: Origin) -> str:
        """Return the variable that `layer` or `layer.variable` names, one value to a unit."""
        layer = layer_named(self.model, reference, origin)
        name = reference.partition(".")[2] or "rate"
        if name not in self.variables(layer):
            hint = suggest(name, self.variables(layer))
            raise origin.error(f'the layer "{layer}" has no variable "{name}".{hint}')
        self.graph.widen(f"{layer}.{name}", (layer,))
        return f"{layer}.{name}"

    def sent(self, name: str) -> str:
        """Return the variable whose values arrive at a connection's synapses."""
        connection, here = self.model.connections[name], self.origin / "connections" / name
        source = self.variable(connection.source, here / "from")
        if not connection.delay:
            return source
        steps = whole_steps(connection.delay, self.experiment.dt, here / "delay")
        return delayed(self.graph, source, steps, here / "delay")

    def declare_layer(self, name: str) -> None:
        layer, here = self.model.layers[name], self.origin / "layers" / name
        self.inputs[name] = {"input": []} if layer.source and not layer.kind else {}
        places = dict.fromkeys(self.inputs[name], here / "from")
        blocks = [(read_equations(layer.equations or "", here / "equations"), here / "equations")]
        if layer.rule:
            blocks.append((rule_equations(layer.rule, here / "rule"), here / "rule" / "equations"))
        declared = [(e.target, block.line(e.line)) for found, block in blocks for e in found]
        if layer.rule and layer.rule.plugin:
            declared += [(variable, here / "rule") for variable in layer.rule.plugin.variables]
        for variable, place in declared:
            if variable in places:
                raise place.error(f'"{variable}" is also given at {places[variable].where}.')
            places[variable] = place
        for variable, place in places.items():
            check_variable_name(variable, self.model.parameters, place)
        self.own[name] = ["rate"] if layer.kind else [variable for variable, _ in declared]

    def declare_connection(self, name: str) -> None:
        connection, here = self.model.connections[name], self.origin / "connections" / name
        if name in self.model.layers:
            raise here.error("a layer has the same name; rename one.")
        post = layer_named(self.model, connection.to, here / "to")
        self.ends[name] = post, layer_named(self.model, connection.source, here / "from")
        target = connection.to.partition(".")[2]
        if self.model.layers[post].kind:
            raise (here / "to").error(f'"{post}" has no equations, so it takes no connections.')
        if not target or target in self.own[post]:
            equations = read_equations(self.model.layers[post].equations or "", here)
            known = {*self.own[post], *self.model.parameters, *RESERVED}
            free = [n for e in equations for n in symbols(e.expression) if n not in known]
            raise (here / "to").error(
                f'"to" must name an input: a name that the layer reads but has no equation for, '
                f'as in "{post}.{(free or ["drive"])[0]}".'
            )
        check_variable_name(target, self.model.parameters, here / "to")
        self.inputs[post].setdefault(target, []).append(name)
        if connection.weights and connection.weights.of:
            self.graph.tied[name] = connection.weights.of, connection.weights.kind == "transpose"

    def check_tied(self, name: str, origin: Origin) -> None:
        (other, turned), others = self.graph.tied[name], self.ends.keys() - self.graph.tied.keys()
        if other not in others:
            hint = suggest(other, others)
            raise origin.error(f'"{other}" is not a connection with weights of its own.{hint}')
        own, theirs = ([self.graph.sizes[end] for end in self.ends[n]] for n in (name, other))
        if own != (theirs := theirs[::-1] if turned else theirs):
            raise origin.error(
                f'the weights from "{other}" are {describe_shape(theirs)}, but these '
                f"must be {describe_shape(own)} (post × pre)."
            )

    def add_layer(self, name: str) -> None:
        layer, here = self.model.layers[name], self.origin / "layers" / name
        source = self.variable(layer.source, here / "from") if layer.source else STIMULUS
        names = {variable: Symbol(f"{name}.{variable}") for variable in self.variables(name)}
        links = self.origin / "connections"
        notes = {
            target: f"That input is named at {(links / found[0] / 'to').where}."
            for target, found in self.inputs[name].items()
            if found
        }
        scope = Scope(self.graph, name, (name,), names, self.model.parameters, here, notes=notes)
        self.scopes[name] = replace(scope, method=layer.method or self.experiment.method)
        if layer.plugin:
            fitted = f"{name}.#fitted" if layer.plugin.defines("fit") else None
            shapes = self.shapes[name], self.shapes[owner_of(source)]
            self.graph.add(
                f"{name}.rate", Transform(source, layer.plugin, shapes, fitted), here, (name,)
            )
            if fitted:
                self.graph.learners[name] = Learner(
                    "fit", layer.plugin, False, (source,), (fitted,), here
                )
        elif layer.frame:
            steps = whole_steps(layer.frame, self.experiment.dt, here / "frame")
            self.graph.add(f"{name}.rate", Frame(STIMULUS, steps, self.stimulus[0]), here, (name,))
        elif layer.kind:
            self.graph.add(f"{name}.rate", Define(Symbol(STIMULUS), name), here)
        else:
            self.add_inputs(name, source if layer.source else None)
            self.add_equations(name)

    def add_inputs(self, name: str, fed_by: str | None) -> None:
        for target, connections in self.inputs[name].items():
            parts: dict[str, tuple[Define | Send, Origin]] = {}
            if target == "input" and fed_by:
                parts[f"{name}.#fed"] = Define(Symbol(fed_by), name), self.origin / "layers" / name
            for connection in connections:
                here = self.origin / "connections" / connection
                owner, turned = self.graph.tied.get(connection, (connection, False))
                send = Send(self.sent(connection), f"{owner}.w", turned)
                parts[f"{name}.#{connection}"] = send, here
                self.arrivals[connection] = f"{name}.#{connection}"
            operation, here = next(iter(parts.values()))
            if len(parts) > 1:
                terms: list[Expression] = [
                    self.graph.add(n, *part, (name,)) for n, part in parts.items()
                ]
                while len(terms) > _TERMS:
                    terms[:_TERMS] = [self.graph.helper(name, _total(terms[:_TERMS]), here)]
                operation = _total(terms)
            elif connections:
                self.arrivals[connections[0]] = f"{name}.{target}"
            self.graph.add(f"{name}.{target}", operation, here, (name,))

    def add_equations(self, name: str) -> None:
        layer, here = self.model.layers[name], self.origin / "layers" / name
        scope = self.scopes[name]
        equations = read_equations(layer.equations or "", here / "equations")
        states = [equation.target for equation in equations if equation.form != "defined"]
        check_initial_names(layer.initial, states, here)
        for equation in equations:
            initial = self.initial(scope, equation.target, layer.initial.get(equation.target, "0"))
            scope.add_equation(equation, here / "equations", initial)
        if layer.rule:
            activity = ""
            if layer.rule.form == "fit":
                activity = self.variable(
                    layer.rule.of or layer.source or name, here / "rule" / "of"
                )
            builder = RuleBuilder(
                self.graph, name, layer.rule, self.model.parameters, here / "rule"
            )
            builder.on_layer(scope.names, activity)

    def initial(self, scope: Scope, state: str, value: str | Path) -> Expression:
        here, layer = scope.origin / "initial" / state, scope.owner
        if isinstance(value, str):
            return scope.of(f"initial {state}", here).checked(value)
        with here.blamed():
            values = read_fitting(value, [self.shapes[layer], (self.graph.sizes[layer],)])
        return self.graph.fix(f"{layer}.#initial {state}", values.reshape(-1), (layer,))

    def add_connection(self, name: str) -> None:
        connection, here = self.model.connections[name], self.origin / "connections" / name
        post, pre = ends = self.ends[name]
        if name in self.graph.tied:
            self.check_tied(name, here / "weights" / "of")
        elif f"{name}.w" in self.saved:
            with (self.root / "start_from").blamed():
                self.graph.memory[f"{name}.w"] = check_weights(
                    self.saved[f"{name}.w"], ends, self.shapes
                )
        elif connection.weights and connection.weights.plugin:
            with (here / "weights").blamed():
                weights = first_weights(
                    connection.weights.plugin, name, ends, self.shapes, self.seed
                )
                self.graph.memory[f"{name}.w"] = check_weights(weights, ends, self.shapes)
        if connection.rule:
            names = {"pre": self.sent(name)}
            if "rate" in self.variables(post):
                names["post"] = f"{post}.rate"
            for side, layer in {"pre": pre, "post": post}.items():
                names |= {f"{side}.{v}": f"{layer}.{v}" for v in self.variables(layer)}
            activity = self.variable(connection.rule.of or connection.source, here / "rule" / "of")
            parameters, others = self.model.parameters, self.all_variables()
            RuleBuilder(
                self.graph,
                name,
                connection.rule,
                parameters,
                here / "rule",
                connection.bounds,
                others,
            ).on_connection(names, activity)

    def add_probes(self) -> list[str]:
        probes = {}
        for name, phase in self.experiment.phases.items():
            here = self.root / "phases" / name
            if phase.until and phase.until != "steady":
                probes[probe_name(name, "until")] = phase.until, here / "until"
            if phase.calibrate:
                probes[probe_name(name, "measure")] = (
                    phase.calibrate.measure,
                    here / "calibrate" / "measure",
                )
        for probe, (text, origin) in probes.items():
            add_probe(self.graph, probe, text, self.all_variables(), self.model.parameters, origin)
        return list(probes)

    def refuse_unread_inputs(self) -> None:
        """A connection whose input nothing reads has a misspelt `to`, and would do nothing."""
        graph = self.graph
        read = {record.of for phase in self.experiment.phases.values() for record in phase.record}
        read |= {name for learner in graph.learners.values() for name in learner.reads}
        read |= {source for source, _ in graph.delays.values()}
        for phase in self.experiment.phases.values():
            for changes in [phase, *phase.segments.values()]:
                for target, clamp in changes.clamp.items():
                    words = re.findall(NAME, f"{clamp.to} {clamp.where}")
                    read |= {f"{owner_of(target)}.{word}" for word in words}
        for state in graph.states.values():
            read |= set(state.reads)
        for name, operation in reversed(graph.operations.items()):
            if name in read or "#" not in name or name.endswith("#value"):
                read |= set(reads(operation))
        for layer, inputs in self.inputs.items():
            for target, connections in inputs.items():
                if connections and f"{layer}.{target}" not in read:
                    hint = suggest(target, inputs.keys() - {target})
                    origin = self.origin / "connections" / connections[0] / "to"
                    raise origin.error(f'nothing reads the input "{layer}.{target}".{hint}')

    def build(self, protocol: Protocol) -> Circuit:
        graph = self.graph
        for name in self.model.parameters.keys() & RESERVED.keys():
            raise (self.origin / "parameters" / name).error(
                f'"{name}" is {RESERVED[name]}; give the parameter another name.'
            )
        for name in self.model.layers:
            self.declare_layer(name)
        # By name, so that the order in the file changes not even the rounding of a sum.
        for name in sorted(self.model.connections):
            self.declare_connection(name)
        for name in self.model.layers:
            self.add_layer(name)
        for name in self.model.connections:
            self.add_connection(name)
        probes = self.add_probes()
        graph.sort()
        self.refuse_unread_inputs()
        sources = [self.variable(c.source, self.origin) for c in self.model.connections.values()]
        intervention = Intervention(graph, self.model, self.scopes, self.arrivals, sources)
        for name, state in graph.states.items():
            if state.method:
                graph.states[name] = replace(state, time_constant=time_constant(graph, name))
        intervention.apply(protocol.spans)
        integrate(graph)
        intervention.hold_states()
        add_lines(graph)
        if protocol.carry:
            intervention.carry_states()
        graph.sort()
        graph.infer_axes()
        for probe in probes:
            check_probe(graph, probe)
        graph.lift_from_synapses()
        size_rule_variables(graph)
        restore(graph, self.saved, self.root / "start_from")
        return graph.finished()


def build_circuit(
    experiment: Experiment,
    origin: Origin,
    stimulus: Shape,
    seed: int,
    protocol: Protocol,
    saved: Memory,
) -> Circuit:
    """`saved` is what an earlier run has learned. It takes the place of first values."""
    return _Builder(experiment, origin, stimulus, seed, saved).build(protocol)
