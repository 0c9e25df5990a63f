"""Giving the names in an expression their meaning, and lowering it to operations."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import (
    DT,
    Axes,
    Clock,
    Define,
    Given,
    Noise,
    Reduce,
    State,
    variables_in,
)
from neurosim.circuit.units import coordinates, drawn, read_fitting
from neurosim.equations.calculus import filled
from neurosim.equations.parser import EquationError, parse_equations, parse_expression
from neurosim.equations.primitives import CONSTANTS, PRIMITIVES, REDUCTIONS, calculate
from neurosim.equations.tree import Call, Equation, Expression, Number, Symbol
from neurosim.errors import InputError, suggest
from neurosim.extending.hooks import registry
from neurosim.extending.kinds import Function
from neurosim.resources.sharing import shared
from neurosim.spec.fields import existing_path, is_array
from neurosim.spec.origin import Origin
from neurosim.spec.parameters import without_dollars

RESERVED = {"t": "the time", "dt": "the time step", "xi": "noise"}
_MAX_EXPANSIONS = 8
_MAX_DEPTH = 120
# The functions that are not arithmetic, and the method of `Scope` that lowers each.
_SPECIAL = {
    "choose": "choice",
    "uniform": "draw",
    "normal": "draw",
    "index": "place",
    "position": "place",
    "label": "label",
    "category": "label",
}


def read_equations(text: str, origin: Origin) -> tuple[Equation, ...]:
    try:
        return parse_equations(text)
    except EquationError as error:
        raise origin.line(error.line).error(error.message) from None


def check_variable_name(name: str, parameters: Mapping[str, Any], origin: Origin) -> None:
    if name in RESERVED:
        raise origin.error(f'"{name}" is {RESERVED[name]}; give the variable another name.')
    if name in parameters:
        raise origin.error(f'"{name}" is both a parameter and a variable; rename one.')


@dataclass
class Scope:
    """The names that the equations of one layer, rule or condition can use."""

    graph: Graph
    owner: str
    # The axes of its units or synapses. Reductions run over the last.
    axes: Axes
    names: Mapping[str, Expression]
    parameters: Mapping[str, Any]
    origin: Origin
    # Prefixes the constants, to keep one plugin's settings apart from another's.
    prefix: str = ""
    # The variable whose equation is being lowered. Its noise is named after it.
    target: str = ""
    expanding: tuple[str, ...] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    # The method of a layer's differential equations.
    method: str | None = None
    draws: Iterator[int] = field(default_factory=count)

    def of(self, target: str, origin: Origin) -> Self:
        """Return the scope for one variable, whose noise and draws are its own."""
        return replace(self, origin=origin, target=target, draws=count())

    def add_equation(self, equation: Equation, origin: Origin, initial: Expression | None) -> None:
        variable = f"{self.owner}.{equation.target}"
        here = origin.line(equation.line)
        value = self.of(equation.target, here).checked(equation.expression)
        if equation.form == "defined":
            self.graph.add(variable, Define(value), here)
        else:
            method = self.method if (integrated := equation.form == "integrated") else None
            self.graph.states[variable] = State(value, integrated, initial, method)
            self.graph.origins[variable] = here

    def checked(self, expression: Expression | str) -> Expression:
        with self.origin.blamed():
            return self.lower(
                parse_expression(expression) if isinstance(expression, str) else expression
            )

    def lower(self, expression: Expression) -> Expression:
        if isinstance(expression, Number):
            return expression
        if isinstance(expression, Symbol):
            return self.symbol(expression.name)
        if self.graph.depth >= _MAX_DEPTH:
            raise InputError(f"it is nested over {_MAX_DEPTH} deep, with parameters written in.")
        self.graph.depth += 1
        lowered = self.call(expression)
        self.graph.depth -= 1
        return lowered

    def named(self, value: Expression) -> Expression:
        """Compute once what may be read twice. Copies would double at each level of nesting."""
        if isinstance(value, Call):
            return self.graph.helper(self.owner, Define(value), self.origin)
        return value

    def call(self, expression: Call) -> Expression:
        name, count = expression.function, len(expression.arguments)
        if name in _SPECIAL:
            lowered: Expression = getattr(self, _SPECIAL[name])(expression)
            return lowered
        if name in REDUCTIONS and (count == 1 or name not in PRIMITIVES):
            return self.reduction(expression)
        if name not in PRIMITIVES:
            return self.macro(expression)
        if expression.keywords or count != PRIMITIVES[name].arity:
            wanted = "1 or 2" if name in REDUCTIONS else PRIMITIVES[name].arity
            raise InputError(f"{name}() takes {wanted} argument(s), without names.")
        return Call(name, tuple(map(self.lower, expression.arguments)))

    def symbol(self, name: str) -> Expression:
        if name in self.names:
            return self.names[name]
        if name in self.parameters:
            if not isinstance(self.parameters[name], int | float):
                return self.varying(name)
            self.graph.constants[f"${self.prefix}{name}"] = calculate(Symbol(name), self.parameters)
            return Symbol(f"${self.prefix}{name}")
        if name in CONSTANTS:
            return Number(CONSTANTS[name])
        if name == "dt":
            return DT
        if name == "t":
            return Call("*", (self.graph.add(f"{self.owner}.#steps", Clock(), self.origin), DT))
        if name == "xi" and self.axes:
            variable = f"{self.owner}.#noise of {self.target}"
            draw = self.graph.add(variable, Noise(), self.origin, self.axes)
            return Call("/", (draw, Call("sqrt", (DT,))))
        raise InputError(f'"{name}" is not a parameter, a variable or an input.{self.hint(name)}')

    def varying(self, name: str) -> Expression:
        """Lower a parameter that is an array, with a value for each unit, or an expression."""
        graph, value = self.graph, self.parameters[name]
        variable = f"{self.owner}.#${self.prefix}{name}"
        here = self.origin / name if self.prefix else graph.parameters / name
        if variable in graph.axes:
            return Symbol(variable)
        if name in self.expanding or len(self.expanding) > _MAX_EXPANSIONS:
            raise here.error(f'the parameter "{name}" is defined by itself, or too deeply.')
        try:
            if is_array(value) and self.axes:
                shapes = [graph.shapes[self.axes[0]], (graph.sizes[self.axes[0]],)]
                values = read_fitting(existing_path(value), shapes)
                return graph.fix(variable, values.reshape(-1), self.axes[:1])
            if not isinstance(value, str) or (
                value.isidentifier() and value not in {*self.parameters, *self.names}
            ):
                raise InputError(
                    f"it must be a number, a time in ms or s, an array or an expression, not "
                    f"{value!r:.60}."
                )
            scope = replace(self.of(f"${name}", here), expanding=(*self.expanding, name))
            lowered = scope.lower(parse_expression(without_dollars(value)))
        except InputError as error:
            if error.where:
                raise
            raise here.error(
                f'the parameter "{name}": {error.message} It is used at {self.origin.where}.'
            ) from None
        return graph.add(variable, Define(lowered), here)

    def draw(self, call: Call) -> Expression:
        if len(call.arguments) != 2 or call.keywords or not self.axes:
            raise InputError("write uniform(low, high) or normal(mean, sd), where there are units.")
        graph, name = self.graph, f"{self.owner}.#draw {next(self.draws)} of {self.target}"
        values = shared(drawn, call.function, graph.extent(self.axes), graph.seed, name)
        a, b = map(self.lower, call.arguments)
        a = self.named(a) if variables_in(a) else a
        template = "a + (b - a) * x" if call.function == "uniform" else "a + b * x"
        return filled(template, a=a, b=b, x=graph.fix(name, values, self.axes))

    def place(self, call: Call) -> Expression:
        if len(call.arguments) > 1 or call.keywords or not self.axes:
            raise InputError(f"write {call.function}() or {call.function}(axis), in a layer.")
        axis = calculate(call.arguments[0], self.parameters) if call.arguments else None
        values = shared(coordinates, call.function, self.graph.shapes[self.axes[0]], axis)
        return self.graph.fix(f"{self.owner}.#{call.function} {axis}", values, self.axes[:1])

    def label(self, call: Call) -> Expression:
        match call.arguments:
            case (Symbol(name),) if not call.keywords:
                given = Given("label" if call.function == "label" else "category", name)
                return self.graph.add(f"{self.owner}.#{call.function} {name}", given, self.origin)
        raise InputError(f"{call.function}() takes the name of one of the stimuli's labels.")

    def hint(self, name: str) -> str:
        if name == "post" and "pre" in self.names:
            return ' "post" is the target\'s "rate", and the target has none.'
        hint = suggest(name, [*self.names, *self.parameters])
        for known, note in self.notes.items():
            if f'"{known}"' in hint:
                return f"{hint} {note}"
        if "Did you" in hint:
            return hint
        if "." in name:
            return hint if any("." in n for n in self.names) else " Use a connection to read it."
        return f' If it is an input, add a connection with "to: {self.owner}.{name}".{hint}'

    def choice(self, call: Call) -> Expression:
        """`choose(g, a=…, b=…)` is the branch that the text parameter `g` names."""
        match call.arguments:
            case (Symbol(name),) if name in self.parameters and call.keywords:
                branches, chosen = dict(call.keywords), str(self.parameters[name])
                if chosen not in branches:
                    hint = suggest(chosen, branches)
                    raise InputError(f'the parameter "{name}" cannot be "{chosen}".{hint}')
                return self.lower(branches[chosen])
        raise InputError("choose() takes a parameter, then named branches: choose(g, a=…, b=…).")

    def reduction(self, call: Call) -> Expression:
        allowed = ["k", "pools"] if call.function == "winners" else ["pools"]
        if len(call.arguments) != 1:
            usage = ", ".join(f"{name}=1" for name in allowed)
            raise InputError(f"write {call.function}(x, {usage}), with the names.")
        counts = {}
        for name, expression in call.keywords:
            if name not in allowed:
                raise InputError(f'{call.function}() takes no "{name}".{suggest(name, allowed)}')
            count = calculate(expression, self.parameters)
            if not (math.isfinite(count) and count >= 1 and abs(count - round(count)) < 1e-9):
                raise InputError(f'"{name}" must be a whole number above 0, not {count:g}.')
            counts[name] = round(count)
        return self.reduce(call.function, call.arguments[0], counts)

    def reduce(self, function: str, argument: Expression, counts: dict[str, int]) -> Expression:
        value = self.lower(argument)
        operation = Reduce(function, value, self.reduced_axis(value), **counts)
        return self.graph.helper(self.owner, operation, self.origin)

    def reduced_axis(self, value: Expression) -> str:
        return self.axes[-1]

    def macro(self, call: Call) -> Expression:
        name = call.function
        built_in = [*_SPECIAL, *REDUCTIONS, *filter(str.isalnum, PRIMITIVES)]
        if "." in name:
            hint = suggest(name.partition(".")[2].replace("imum", ""), built_in)
            raise InputError(f'"{name}" is not a function: equations have no modules.{hint}')
        functions = [plugin.kind for plugin in registry().kinds(Function)]
        if name not in functions and (name in self.names or name in self.parameters):
            raise InputError(f'"{name}" is not a function. A product needs its *.')
        function = registry().find(Function, name, built_in)
        given = dict(zip(function.arguments, call.arguments, strict=False)) | dict(call.keywords)
        count = len(call.arguments) + len(call.keywords)
        if set(given) != set(function.arguments) or count != len(given):
            raise InputError(f"write {name}({', '.join(function.arguments)}).")
        if name in self.expanding:
            raise InputError(f'the function "{name}" is defined by itself.')
        names = {argument: self.named(self.lower(value)) for argument, value in given.items()}
        inner = replace(self, names=names, parameters={}, expanding=(*self.expanding, name))
        return inner.lower(parse_expression(function.formula))
