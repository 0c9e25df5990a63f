"""Writing lines of a Brian2 script: where each variable lives, its name, and statements on it."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

from neurosim.arrays import Array
from neurosim.circuit.operations import (
    owner_of,
)
from neurosim.circuit.operators import OneToOne, Operator
from neurosim.engines.brian2.expressions import brian_text, without_exceptions
from neurosim.engines.brian2.names import Names
from neurosim.engines.task import Task
from neurosim.equations.tree import Expression

_MOMENTS = ("SHOW", "STEP", "AFTER", "OBSERVE", "LEARN_STEP", "LEARN_STIMULUS", "RESET")


def moments_text(mask: int) -> str:
    names = [
        _MOMENTS[bit] if bit < len(_MOMENTS) else f"RESET << {bit - len(_MOMENTS) + 1}"
        for bit in range(mask.bit_length())
        if mask >> bit & 1
    ]
    return " | ".join(names)


def block(lines: list[str]) -> str:
    if len(lines) < 2:
        return f'"{"".join(lines)}"'
    return '"""' + "".join(f"\n    {line}" for line in lines) + '\n"""'


@dataclass
class Script:
    """The body of a function of `arrays`, which makes `phase`."""

    lines: list[str] = field(default_factory=list)
    arrays: dict[str, Array] = field(default_factory=dict)
    # The code that gives each variable's live array; for weights, as (post, pre).
    live: dict[str, str] = field(default_factory=dict)
    # The key in `arrays` of each variable that is kept from phase to phase.
    memory: dict[str, str] = field(default_factory=dict)
    until: str = "lambda: False"


class Writer:
    def __init__(self, task: Task) -> None:
        self.task, self.circuit, self.schedule = task, task.circuit, task.schedule
        self.script, self.names, self.objects = Script(), Names(), Names()
        # The lines of each group's or connection's model, and the statements that follow them.
        self.models: dict[str, list[str]] = defaultdict(list)
        self.body: list[str] = []
        self.pending: tuple[int, str, list[str]] | None = None
        self.sizes: dict[str, int] = {}
        self.declared: dict[str, list[str]] = {}
        self.parameters: dict[str, float] = {}
        self.solved: dict[str, str] = {}

    def group_of(self, axis: str, owner: str) -> str:
        connection, _, side = axis.partition(":")
        # One-to-one synapses have a place for each unit, so they keep all of their rule.
        if side and isinstance(self.task.memory[f"{connection}.w"], OneToOne):
            return self.synapses_of(connection)
        if side:
            axis = self.circuit.connections[connection][side == "pre"]
        name = self.objects(
            ("group", axis), axis if axis in self.circuit.shapes else f"{owner} {axis}"
        )
        self.sizes[name] = self.circuit.sizes.get(axis, 1)
        return name

    def synapses_of(self, connection: str) -> str:
        return self.objects(("synapses", connection), connection)

    def homes(self, variable: str) -> list[str]:
        """Return where a variable is kept. One that all units share is kept by each of them."""
        owner, axes = owner_of(variable), self.circuit.axes.get(variable, ())
        if len(axes) == 2 or isinstance(self.task.memory.get(variable), Operator):
            return [self.synapses_of(owner)]
        if owner in self.circuit.shapes:
            axes = (owner,)
        elif not axes:
            own = [name for name in self.circuit.operations if owner_of(name) == owner]
            axes = tuple(axis for name in own for axis in self.circuit.axes_of(name))
        return list(dict.fromkeys(self.group_of(axis, owner) for axis in axes or ["one"]))

    def name(self, variable: str) -> str:
        if variable[0] == "$":
            name = self.names(variable, variable.replace("#dt", "step_ms"))
            self.parameters[name] = self.circuit.constants[variable]
            return name
        owner, _, own = variable.partition(".")
        if isinstance(self.task.memory.get(variable), Operator):
            return "w"
        name = self.names(variable, own if owner in self.circuit.shapes else variable, variable)
        if variable not in self.declared:
            self.declared[variable] = self.homes(variable)
        return name

    def text(self, expression: Expression, home: str) -> str:
        """Print an expression for a group, or for synapses, which also reach their two groups."""

        def name(variable: str) -> str:
            if variable[0] == "$" or home in self.homes(variable):
                return self.name(variable)
            axes = self.circuit.axes[variable]
            return self.name(variable) + ("_pre" if axes and axes[0].endswith(":pre") else "_post")

        return brian_text(without_exceptions(expression, self.circuit.constants), name)

    def live(self, variable: str) -> str:
        return f'values({self.homes(variable)[0]}, "{self.name(variable)}")'

    def array(self, values: Array, *wishes: str) -> str:
        key = self.objects(("array", *wishes), *wishes)
        self.script.arrays[key] = values
        return key

    def flush(self) -> None:
        if self.pending:
            mask, home, statements = self.pending
            self.body.append(f"phase.code({moments_text(mask)}, {home}, {block(statements)})")
        self.pending = None

    def statement(self, mask: int, home: str, code: str) -> None:
        if not self.pending or self.pending[:2] != (mask, home):
            self.flush()
            self.pending = mask, home, []
        self.pending[2].append(code)

    def assign(self, mask: int, home: str, name: str, text: str) -> None:
        """Brian2 puts what is assigned to a variable through SymPy, which may rewrite it or fail.

        What is assigned to a new local name it leaves alone.
        """
        if re.search(rf"\w\(|\*\*|\b{name}\b", text):
            local = self.names(("local", name), f"new {name}")
            self.statement(mask, home, f"{local} = {text}")
            text = local
        self.statement(mask, home, f"{name} = {text}")

    def line(self, text: str) -> None:
        self.flush()
        self.body.append(text)

    def set(self, mask: int, variable: str, code: str) -> None:
        for home in self.homes(variable):
            self.line(
                f'phase.set({moments_text(mask)}, {home}, "{self.name(variable)}", lambda: {code})'
            )

    def scratch(self, mask: int, home: str, expression: Expression, *wishes: str) -> str:
        """Keep an expression's value in a variable of its own, and return that one's name."""
        name = self.names((home, mask, *wishes), *wishes)
        self.models[home].append(f"{name} : 1")
        self.assign(mask, home, name, self.text(expression, home))
        return name
