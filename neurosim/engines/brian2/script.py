"""Writing a phase as a function that builds its Brian2 network.

Each layer is a NeuronGroup, and each connection a Synapses with a summed variable. A rule keeps
its variables on its synapses and on the groups at their ends. Only safe names and numbers are
printed, so nothing that a user wrote can become code.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit import schedule as moments
from neurosim.circuit.operations import (
    DT,
    Clock,
    Define,
    Frame,
    Noise,
    Past,
    Reduce,
    Send,
    owner_of,
    variables_in,
)
from neurosim.circuit.operators import Convolution, LowRank, OneToOne, Operator, Sparse
from neurosim.engines.brian2.expressions import is_arithmetic, without_exceptions
from neurosim.engines.brian2.writing import Script, Writer, block, moments_text
from neurosim.engines.swings import watched as watched_states
from neurosim.engines.task import Task
from neurosim.equations.tree import Expression, Symbol

# A convolution with more weights than this is a network operation, and not synapses.
_MOST_SYNAPSES = 1_000_000


def _is_large(weights: Operator) -> bool:
    return isinstance(weights, Convolution) and math.prod(weights.shape) > _MOST_SYNAPSES


class _PhaseWriter(Writer):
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
        if self.circuit.pattern(name):
            values = f'by_target("{operation.function}", {values}, {home})'
        elif by_synapse:
            values += (
                f".reshape({self.circuit.sizes[operation.axis]}, -1).{operation.function}(axis=0)"
            )
        elif operation.keeps_axis:
            counts = f"pools={operation.pools}, k={operation.k}"
            values = f'reduced("{operation.function}", {values}, {counts})'
        else:
            values += f".{operation.function}()"
        self.set(mask, name, values)

    def summed(self, mask: int, synapses: str, source: str, target: str, back: bool) -> None:
        start, end = ("post", "pre") if back else ("pre", "post")
        self.models[synapses].append(f"{target}_{end} = w * {source}_{start} : 1 (summed)")
        self.line(f'phase.at({moments_text(mask)}, {synapses}.summed_updaters["{target}_{end}"])')

    def relay(self, group: str, variable: str, role: str) -> str:
        """Add a variable to a group, through which another passes."""
        name = self.names((role, variable), f"{self.name(variable)} {role}")
        self.models[group].append(f"{name} : 1")
        return name

    def send(self, mask: int, name: str, operation: Send) -> None:
        connection, weights = owner_of(operation.weights), self.task.memory[operation.weights]
        back, synapses = operation.transposed, self.synapses_of(connection)
        if _is_large(weights):
            ring = (weights.transposed() if back else weights).ring
            kernel = self.objects(("convolution", operation.route), f"{connection} convolution")
            key = self.array(ring, f"{connection} kernel", operation.route)
            self.line(f'{kernel} = convolution(arrays["{key}"], {tuple(weights.grid)})')
            self.set(mask, name, f"{kernel}({self.live(operation.source)})")
            return
        source, target = self.name(operation.source), self.name(name)
        post, pre = (self.group_of(end, end) for end in self.circuit.connections[connection])
        start, end = (post, pre) if back else (pre, post)
        # A connection that borrows weights need not join the layers of their synapses.
        if relayed := [start, end] != [*self.homes(operation.source), *self.homes(name)]:
            source, target = self.relay(start, name, "sent"), self.relay(end, name, "received")
            sent = self.live(operation.source)
            self.line(f'phase.set({moments_text(mask)}, {start}, "{source}", lambda: {sent})')
        if isinstance(weights, LowRank):
            inward = self.objects(("inward", synapses), f"{synapses} in")
            modes = self.objects(("modes", synapses), f"{synapses} modes")
            first, synapses = (synapses, inward) if back else (inward, synapses)
            self.summed(mask, first, source, source := self.relay(modes, name, "mode"), back)
        self.summed(mask, synapses, source, target, back)
        if relayed:
            self.set(mask, name, f'values({end}, "{target}")')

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
                    self.set(mask, name, "phase.age" if operation == Clock() else "phase.step")
                case Frame():
                    movies = self.task.fixed[operation.source]
                    key = self.array(movies.reshape(len(movies), operation.frames, -1), "movies")
                    frame = f"min(phase.step // {operation.steps}, {operation.frames - 1})"
                    self.set(mask, name, f'arrays["{key}"][phase.stimulus, {frame}]')
                case Past():
                    line, source = self.live(operation.line), self.live(operation.source)
                    self.set(mask, name, f"passed_through({line}, {source}, phase.age)")
                case Noise():
                    # A variable, since Brian2's Euler refuses noise that a state multiplies.
                    stream = self.objects(("noise", name), "draws")
                    seed = self.task.noise[name] + self.task.presentations.before
                    self.line(f"{stream} = np.random.default_rng({seed})")
                    self.set(
                        mask, name, f"{stream}.standard_normal({math.prod(circuit.extent(name))})"
                    )
        for mask, names in {moments.STEP: schedule.advancing, **schedule.rules}.items():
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

        def synapses(name: str, source: str, target: str, values: str, pairs: str = "") -> str:
            model = block(["w : 1", *self.models[name]])
            arguments = f"{source}, {target}, {values}, {model}{pairs}"
            return f'{name} = phase.synapses("{name}", {arguments})'

        if isinstance(weights, Sparse):
            pairs = self.array(np.stack([weights.sources, weights.targets]), f"{name} pairs")
            values = self.remembered(variable, weights.values)
            return [synapses(name, pre, post, values, f', arrays["{pairs}"]')]
        if not isinstance(weights, LowRank):
            matrix = weights.values if isinstance(weights, OneToOne) else weights.matrix()
            return [synapses(name, pre, post, self.remembered(variable, matrix))]
        # Through a group with one unit for each rank, never through all pairs of units.
        modes, inward = (
            self.objects(("modes", name), f"{name} modes"),
            self.objects(("inward", name)),
        )
        left, right = (
            self.array(a, f"{name} {side}")
            for side, a in (("left", weights.left), ("right", weights.right))
        )
        rank = weights.left.shape[1]
        return [
            f'{modes} = phase.group("{modes}", {rank}, {block(self.models[modes])})',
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
        watched += filter(None, watched_states(task).values())
        for variable in [*watched, *task.learning]:
            script.live[variable] = self.live(variable)
            if len(shape := circuit.extent(variable)) == 2:
                script.live[variable] += f".reshape({shape[1]}, {shape[0]}).T"
        if schedule.until:
            script.until = f"lambda: abs({self.live(schedule.until)}[0]) > 0"
        elif task.steady:
            states = ", ".join(script.live[name] for name in schedule.advancing)
            script.until = f"phase.steady([{states}], {task.steady!r}, {task.patience})"
        for variable, homes in self.declared.items():
            for home in homes:
                self.models[home].append(self.solved.get(variable, f"{self.name(variable)} : 1"))
        used = {v: task.memory[v] for v in [*(send.weights for send in task.sent), *task.learning]}
        weights = {v: w for v, w in used.items() if isinstance(w, Operator) and not _is_large(w)}
        connections = [line for v, w in weights.items() for line in self.connect(v, w)]
        for model in self.models.values():
            model.sort(key=lambda line: "/dt" not in line)
        groups = [
            f'{name} = phase.group("{name}", {size}, {block(self.models[name])})'
            for name, size in self.sizes.items()
        ]
        loads = [line for variable in self.declared for line in self.load(variable)]
        start = (
            f'phase = Phase({task.dt!r}, "{task.dtype.name}", {task.steps}, {self.parameters!r})'
        )
        script.lines = [start, "", *groups, *connections, "", *loads, *self.body]
        return script


def write_script(task: Task) -> Script:
    return _PhaseWriter(task).write()
