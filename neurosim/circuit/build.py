"""Building a checked circuit from a model, for stimuli of a given shape."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from neurosim.arrays import Shape
from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import (
    DT,
    STIMULUS,
    Circuit,
    Define,
    Learner,
    Send,
    Transform,
    owner_of,
    reads,
)
from neurosim.circuit.probes import add_probe, check_probe, probe_name
from neurosim.circuit.rules import RuleBuilder, check_initial_names, read_fitting, rule_equations
from neurosim.circuit.scope import RESERVED, Scope, check_variable_name, read_equations
from neurosim.circuit.shapes import check_weights, first_weights, layer_named, layer_shapes
from neurosim.equations.tree import Call, Expression, Symbol, symbols
from neurosim.errors import suggest
from neurosim.spec.experiment import Experiment
from neurosim.spec.origin import Origin


class _Builder:
    def __init__(self, experiment: Experiment, origin: Origin, stimulus: Shape, seed: int) -> None:
        self.experiment, self.model = experiment, experiment.model
        self.root, self.origin = origin, origin / "model"
        self.seed = seed
        self.shapes = layer_shapes(self.model, self.origin, stimulus)
        self.graph = Graph(self.origin / "parameters", constants={DT.name: experiment.dt})
        self.graph.sizes = {name: math.prod(shape) for name, shape in self.shapes.items()}
        self.graph.sizes[STIMULUS] = math.prod(stimulus)
        self.graph.widen(STIMULUS, (STIMULUS,))
        self.ends: dict[str, tuple[str, str]] = {}
        # For each layer: the variables that it computes, and the connections into each input.
        self.own: dict[str, list[str]] = {}
        self.inputs: dict[str, dict[str, list[str]]] = {}

    def variables(self, layer: str) -> list[str]:
        return [*self.own[layer], *self.inputs[layer]]

    def variable(self, reference: str, origin: Origin) -> str:
        """Return the variable that `layer` or `layer.variable` names, one value to a unit."""
        layer = layer_named(self.model, reference, origin)
        name = reference.partition(".")[2] or "rate"
        if name not in self.variables(layer):
            hint = suggest(name, self.variables(layer))
            raise origin.error(f'the layer "{layer}" has no variable "{name}".{hint}')
        self.graph.widen(f"{layer}.{name}", (layer,))
        return f"{layer}.{name}"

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

    def add_layer(self, name: str) -> None:
        layer, here = self.model.layers[name], self.origin / "layers" / name
        source = self.variable(layer.source, here / "from") if layer.source else STIMULUS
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
                source = self.variable(self.model.connections[connection].source, here / "from")
                parts[f"{name}.#{connection}"] = Send(source, f"{connection}.w"), here
            operation, here = next(iter(parts.values()))
            if len(parts) > 1:
                terms: list[Expression] = [
                    self.graph.add(n, *part, (name,)) for n, part in parts.items()
                ]
                operation = Define(reduce(lambda a, b: Call("+", (a, b)), terms))
            self.graph.add(f"{name}.{target}", operation, here, (name,))

    def add_equations(self, name: str) -> None:
        layer, here = self.model.layers[name], self.origin / "layers" / name
        names = {variable: Symbol(f"{name}.{variable}") for variable in self.variables(name)}
        links = self.origin / "connections"
        notes = {
            target: f"That input is named at {(links / found[0] / 'to').where}."
            for target, found in self.inputs[name].items()
            if found
        }
        scope = Scope(self.graph, name, (name,), names, self.model.parameters, here, notes=notes)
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
            builder.on_layer(names, self.shapes[name], activity)

    def initial(self, scope: Scope, state: str, value: str | Path) -> Expression:
        here, layer = scope.origin / "initial" / state, scope.owner
        if isinstance(value, str):
            return replace(scope, origin=here, target=f"initial {state}").checked(value)
        variable = f"{layer}.#initial {state}"
        with here.blamed():
            shapes = [self.shapes[layer], (self.graph.sizes[layer],)]
            self.graph.memory[variable] = read_fitting(value, shapes).reshape(-1)
        self.graph.widen(variable, (layer,))
        return Symbol(variable)

    def add_connection(self, name: str) -> None:
        connection, here = self.model.connections[name], self.origin / "connections" / name
        post, pre = ends = self.ends[name]
        if connection.weights:
            with (here / "weights").blamed():
                weights = first_weights(
                    connection.weights.plugin, name, ends, self.shapes, self.seed
                )
                self.graph.memory[f"{name}.w"] = check_weights(weights, ends, self.shapes)
        if connection.rule:
            names = {"pre": self.variable(connection.source, here / "from")}
            if "rate" in self.variables(post):
                names["post"] = f"{post}.rate"
            for side, layer in {"pre": pre, "post": post}.items():
                names |= {f"{side}.{v}": f"{layer}.{v}" for v in self.variables(layer)}
            activity = self.variable(connection.rule.of or connection.source, here / "rule" / "of")
            builder = RuleBuilder(
                self.graph, name, connection.rule, self.model.parameters, here / "rule"
            )
            builder.on_connection(names, self.shapes[post], activity)

    def add_probes(self) -> list[str]:
        variables = [f"{layer}.{name}" for layer in self.shapes for name in self.variables(layer)]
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
            add_probe(self.graph, probe, text, variables, self.model.parameters, origin)
        return list(probes)

    def refuse_unread_inputs(self) -> None:
        """A connection whose input nothing reads has a misspelt `to`, and would do nothing."""
        graph = self.graph
        read = {record.of for phase in self.experiment.phases.values() for record in phase.record}
        read |= {name for learner in graph.learners.values() for name in learner.reads}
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

    def size_rule_variables(self) -> None:
        graph = self.graph
        for name in graph.states:
            if isinstance(value := graph.memory.get(name), np.ndarray):
                extent = tuple(graph.sizes[axis] for axis in graph.axes[name]) or (1,)
                graph.memory[name] = np.broadcast_to(
                    value if len(extent) == 2 else value.ravel(), extent
                )

    def build(self) -> Circuit:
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
        graph.infer_axes()
        for probe in probes:
            check_probe(graph, probe)
        graph.lift_from_synapses()
        self.size_rule_variables()
        return Circuit(
            self.shapes,
            self.ends,
            graph.operations,
            dict(sorted(graph.states.items())),
            graph.learners,
            graph.axes,
            graph.sizes,
            graph.constants,
            graph.memory,
            graph.origins,
        )


def build_circuit(experiment: Experiment, origin: Origin, stimulus: Shape, seed: int) -> Circuit:
    return _Builder(experiment, origin, stimulus, seed).build()
