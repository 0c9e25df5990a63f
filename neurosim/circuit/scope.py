"""Giving the names in an expression their meaning, and lowering it to operations."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from neurosim.circuit.graph import Graph
from neurosim.circuit.operations import DT, Axes, Clock, Define, Noise, Reduce, State
from neurosim.equations.parser import EquationError, parse_equations, parse_expression
from neurosim.equations.primitives import CONSTANTS, PRIMITIVES, REDUCTIONS, calculate
from neurosim.equations.tree import Call, Equation, Expression, Number, Symbol
from neurosim.errors import InputError, suggest
from neurosim.hooks import registry
from neurosim.kinds import Function
from neurosim.spec.origin import Origin

RESERVED = {"t": "the time", "dt": "the time step", "xi": "noise"}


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

    def add_equation(self, equation: Equation, origin: Origin, initial: Expression | None) -> None:
        variable = f"{self.owner}.{equation.target}"
        here = origin.line(equation.line)
        value = replace(self, origin=here, target=equation.target).checked(equation.expression)
        if equation.form == "defined":
            self.graph.add(variable, Define(value), here)
        else:
            self.graph.states[variable] = State(value, equation.form == "integrated", initial)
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
        name, count = expression.function, len(expression.arguments)
        if name == "choose":
            return self.choice(expression)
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
            if not isinstance(value := self.parameters[name], int | float) and not self.prefix:
                raise (self.graph.parameters / name).error(
                    f'the parameter "{name}" must be a number, or a time in ms or s, not '
                    f"{value!r}. It is used at {self.origin.where}."
                )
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
        built_in = ["choose", *REDUCTIONS, *filter(str.isalpha, PRIMITIVES)]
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
        names = {}
        for argument, expression in given.items():
            value = self.lower(expression)
            if isinstance(value, Call):
                value = self.graph.helper(self.owner, Define(value), self.origin)
            names[argument] = value
        inner = replace(self, names=names, parameters={}, expanding=(*self.expanding, name))
        return inner.lower(parse_expression(function.formula))
