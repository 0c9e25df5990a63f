"""Writing a phase as a function that builds its Brian2 network.

Each layer is a NeuronGroup, and each connection a Synapses with a summed variable. A rule keeps
its variables on its synapses and on the groups at their ends. Only safe names and numbers are
printed, so nothing that a user wrote can become code.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from neurosim.arrays import Array
from neurosim.circuit import schedule as moments
from neurosim.circuit.operations import (
    DT,
    Clock,
    Define,
    Noise,
    Reduce,
    Send,
    owner_of,
    variables_in,
)
from neurosim.circuit.operators import LowRank, OneToOne, Operator
from neurosim.engines.brian2.expressions import brian_text, is_arithmetic, without_exceptions
from neurosim.engines.brian2.names import Names
from neurosim.engines.task import Task
from neurosim.equations.tree import Expression, Symbol

_MOMENTS = ("SHOW", "STEP", "AFTER", "OBSERVE", "LEARN_STEP", "LEARN_STIMULUS", "RESET")


def _moments_text(mask: int) -> str:
    names = [
        _MOMENTS[bit] if bit < len(_MOMENTS) else f"RESET << {bit - len(_MOMENTS) + 1}"
        for bit in range(mask.bit_length())
        if mask >> bit & 1
    ]
    return " | ".join(names)


def _block(lines: list[str]) -> str:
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


class _Writer:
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
            self.body.append(f"phase.code({_moments_text(mask)}, {home}, {_block(statements)})")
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
                f'phase.set({_moments_text(mask)}, {home}, "{self.name(variable)}", lambda: {code})'
            )

    def scratch(self, mask: int, home: str, expression: Expression, *wishes: str) -> str:
        """Keep an expression's value in a variable of its own, and return that one's name."""
        name = self.names((home, mask, *wishes), *wishes)
        self.models[home].append(f"{name} : 1")
        self.assign(mask, home, name, self.text(expression, home))
        return name

    def define(self, mask: int, name: str, operation: Define) -> None:
        source = operation.expression
        if (
            isinstance(source, Symbol)
            and source.name[0] != "$"
            and len(self.circuit.axes[name]) < 2
        ):
            shared = not self.circuit.axes[source.name]
            if not set(self.homes(name)) <= set(self.homes(source.name)):
                self.set(mask, name, self.live(source.name) + "[0]" * shared)
                return
        for home in self.homes(name):
            self.assign(mask, home, self.name(name), self.text(source, home))

    def reduce(self, mask: int, name: str, operation: Reduce) -> None:
        owner, source = owner_of(name), operation.expression
        by_synapse = self.circuit.has_synapses(name)
        home = self.synapses_of(owner) if by_synapse else self.group_of(operation.axis, owner)
        if isinstance(source, Symbol) and source.name[0] != "$" and home in self.homes(source.name):
            values = f'values({home}, "{self.name(source.name)}")'
        else:
            terms = self.scratch(mask, home, source, f"{self.name(name)} terms")
            values = f'values({home}, "{terms}")'
        if by_synapse:
            values += (
                f".reshape({self.circuit.sizes[operation.axis]}, -1).{operation.function}(axis=0)"
            )
        elif operation.keeps_axis:
            counts = f"pools={operation.pools}, k={operation.k}"
            values = f'reduced("{operation.function}", {values}, {counts})'
        else:
            values += f".{operation.function}()"
        self.set(mask, name, values)

    def send(self, mask: int, name: str, operation: Send) -> None:
        source, target = self.name(operation.source), self.name(name)
        synapses = self.synapses_of(owner_of(operation.weights))
        if isinstance(self.task.memory[operation.weights], LowRank):
            inward = self.objects(("inward", synapses), f"{synapses} in")
            self.models[inward].append(f"x_post = w * {source}_pre : 1 (summed)")
            self.line(f'phase.at({_moments_text(mask)}, {inward}.summed_updaters["x_post"])')
            source = "x"
        self.models[synapses].append(f"{target}_post = w * {source}_pre : 1 (summed)")
        self.line(f'phase.at({_moments_text(mask)}, {synapses}.summed_updaters["{target}_post"])')

    def advance(
        self, mask: int, values: Mapping[str, Expression], integrated: Collection[str]
    ) -> None:
        """Change variables together, from their old values. Some values are derivatives."""
        later, groups = [], []
        for name, value in values.items():
            # Brian2 integrates a layer's states itself, all from their old values.
            solved = name in integrated and mask == moments.STEP
            plain = is_arithmetic(without_exceptions(value, self.circuit.constants))
            reads_others = set(variables_in(value)) & values.keys() - {name}
            for home in self.homes(name):
                own, text = self.name(name), self.text(value, home)
                if not plain if solved else reads_others:
                    role = "slope" if name in integrated else "next"
                    text = self.scratch(mask, home, value, f"{own} {role}")
                if solved:
                    self.solved[name] = f"d{own}/dt = ({text}) / ms : 1"
                    groups.append(home)
                elif name in integrated:
                    later.append((home, own, f"{own} + {self.name(DT.name)} * ({text})"))
                else:
                    later.append((home, own, text))
        # In one block of Brian2's NumPy code, a copy can be a view that changes with its source.
        self.flush()
        for home in dict.fromkeys(groups):
            self.line(f"phase.at(STEP, {home}.state_updater)")
        for home, own, text in later:
            self.assign(mask, home, own, text)

    def add_work(self) -> None:
        circuit, schedule = self.circuit, self.schedule
        for name, mask in schedule.moments.items():
            match operation := circuit.operations[name]:
                case Define():
                    self.define(mask, name, operation)
                case Reduce():
                    self.reduce(mask, name, operation)
                case Send():
                    self.send(mask, name, operation)
                case Clock():
                    self.set(mask, name, "phase.age")
                case Noise():
                    # A variable, since Brian2's Euler refuses noise that a state multiplies.
                    stream = self.objects(("noise", name), "draws")
                    self.line(f"{stream} = np.random.default_rng({self.task.noise[name]})")
                    self.set(
                        mask, name, f"{stream}.standard_normal({math.prod(circuit.extent(name))})"
                    )
        for mask, names in {moments.STEP: schedule.states, **schedule.rules}.items():
            changes = {name: circuit.states[name].change for name in names}
            self.advance(mask, changes, [name for name in names if circuit.states[name].integrated])
        for index, initial in enumerate(schedule.resets):
            self.advance(moments.RESET << index, initial, ())
        self.flush()

    def remembered(self, variable: str, values: Array) -> str:
        self.script.memory[variable] = self.array(values, variable)
        return f'arrays["{self.script.memory[variable]}"]'

    def connect(self, variable: str, weights: Operator) -> list[str]:
        name = self.synapses_of(owner_of(variable))
        post, pre = (
            self.group_of(end, end) for end in self.circuit.connections[owner_of(variable)]
        )

        def synapses(name: str, source: str, target: str, values: str) -> str:
            model = _block(["w : 1", *self.models[name]])
            return f'{name} = phase.synapses("{name}", {source}, {target}, {values}, {model})'

        if not isinstance(weights, LowRank):
            values = weights.values if isinstance(weights, OneToOne) else weights.matrix()
            return [synapses(name, pre, post, self.remembered(variable, values))]
        # Through a group with one unit for each rank, never through all pairs of units.
        modes, inward = (
            self.objects(("modes", name), f"{name} modes"),
            self.objects(("inward", name)),
        )
        left, right = (
            self.array(a, f"{name} {side}")
            for side, a in (("left", weights.left), ("right", weights.right))
        )
        return [
            f'{modes} = phase.group("{modes}", {weights.left.shape[1]}, "x : 1")',
            synapses(inward, pre, modes, f'arrays["{right}"].T'),
            synapses(name, modes, post, f'arrays["{left}"]'),
        ]

    def load(self, variable: str) -> list[str]:
        """Return the lines that give a variable its first or its fixed values."""
        name, lines = self.name(variable), []
        for home in self.declared[variable]:
            if variable in self.task.memory:
                values = self.remembered(variable, self.task.memory[variable])
                lines.append(f'values({home}, "{name}")[:] = {values}.T.ravel()')
            elif variable in self.task.fixed:
                key = self.array(self.task.fixed[variable], f"{name} shown")
                values = f'arrays["{key}"]'
                index = "phase.stimulus" if len(self.task.fixed[variable]) > 1 else "0"
                lines.append(f'phase.set(SHOW, {home}, "{name}", lambda: {values}[{index}])')
        return lines

    def write(self) -> Script:
        task, circuit, schedule, script = self.task, self.circuit, self.schedule, self.script
        self.add_work()
        watched = [tap.variable for tap in task.taps] + list(schedule.states)
        watched += [v for name in schedule.updates for v in circuit.learners[name].reads]
        for variable in [*watched, *task.learning]:
            script.live[variable] = self.live(variable)
            if len(shape := circuit.extent(variable)) == 2:
                script.live[variable] += f".reshape({shape[1]}, {shape[0]}).T"
        if schedule.until:
            script.until = f"lambda: abs({self.live(schedule.until)}[0]) > 0"
        elif task.steady:
            states = ", ".join(script.live[name] for name in schedule.states)
            script.until = f"phase.steady([{states}], {task.steady!r})"
        for variable, homes in self.declared.items():
            for home in homes:
                self.models[home].append(self.solved.get(variable, f"{self.name(variable)} : 1"))
        weights = {
            v: w for v in [*task.sent, *task.learning] if isinstance(w := task.memory[v], Operator)
        }
        connections = [
            line for variable, w in weights.items() for line in self.connect(variable, w)
        ]
        for model in self.models.values():
            model.sort(key=lambda line: "/dt" not in line)
        groups = [
            f'{name} = phase.group("{name}", {size}, {_block(self.models[name])})'
            for name, size in self.sizes.items()
        ]
        loads = [line for variable in self.declared for line in self.load(variable)]
        start = (
            f'phase = Phase({task.dt!r}, "{task.dtype.name}", {task.steps}, {self.parameters!r})'
        )
        script.lines = [start, "", *groups, *connections, "", *loads, *self.body]
        return script


def write_script(task: Task) -> Script:
    return _Writer(task).write()
