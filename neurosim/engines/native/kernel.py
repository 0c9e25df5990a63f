"""Generating the kernel of a schedule: one function that does any moment's work on some rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from neurosim.circuit.operations import Axes, Reduce, Send, owner_of, reads
from neurosim.circuit.schedule import AFTER, RESET, STEP
from neurosim.compiler import elementary, instructions
from neurosim.compiler.instructions import Pointer, integers, real_type
from neurosim.compiler.machine import Routine, routine
from neurosim.compiler.statements import Function, each
from neurosim.compiler.values import WHOLE
from neurosim.engines.native import driver, helpers, sending, team
from neurosim.engines.native.assigning import assign
from neurosim.engines.native.channels import stages_of
from neurosim.engines.native.deferring import deferrals
from neurosim.engines.native.printing import Printer, Row, Slot, Storage, apply
from neurosim.engines.native.products import padded
from neurosim.engines.task import LIMIT, Task
from neurosim.equations.tree import Expression, Symbol

# The time to compile a function grows with the square of its length, so a long kernel is cut up.
PIECE_LINES = 400
_HEADER = """\
def kernel(moment, rows, count, table, real, ZERO, ONE, LIMIT, ROUNDING):
    reals, constants = real.pointer, doubles(table[{constants}])"""
_NAMES = {
    "math": math,
    **vars(elementary),
    **vars(instructions),
    **vars(helpers),
    "padded": padded,
    "each": each,
}


@cache
def _parsed(source: str) -> Callable[..., None]:
    def kernel(
        moment: int, rows: Pointer, count: int, table: Pointer, dtype: np.dtype[Any]
    ) -> None:
        real = real_type(dtype)
        numbers = 0, 1, LIMIT, 32 * float(np.finfo(dtype).eps)
        Function(source, _NAMES)(moment, rows, count, table, real, *map(real, numbers))

    return kernel


@dataclass(frozen=True)
class Kernel:
    # Functions, of which each calls the next.
    pieces: Sequence[str]
    # What the kernel expects at each index of its table. A "number" is in the constants instead.
    slots: Sequence[Slot]
    storage: Mapping[str, Storage]
    # The moments at which it has work.
    moments: int

    def compiled(self, piece: int, dtype: np.dtype[Any]) -> Routine:
        return routine(_parsed(self.pieces[piece]), WHOLE, integers, WHOLE, integers, dtype)


def _storage(task: Task) -> dict[str, Storage]:
    storage: dict[str, Storage] = dict.fromkeys(task.memory, "shared")
    for name, values in task.fixed.items():
        storage[name] = "stimulus" if len(values) > 1 else "shared"
    for name in [*task.schedule.moments, *task.schedule.states]:
        # A definition for each synapse is computed where it is used, and never stored.
        if len(task.circuit.axes[name]) < 2:
            storage[name] = "row"
    return storage


class _Generator:
    def __init__(self, task: Task, in_team: bool) -> None:
        self.task, self.circuit, self.schedule = task, task.circuit, task.schedule
        self.printer = Printer(task.circuit, _storage(task), in_team)
        self.deferrals = {found.weights: found for found in deferrals(task, self.printer)}
        self.pieces: list[str] = []
        self.used = 0

    def start_piece(self) -> None:
        printer = self.printer
        printer.lines = [_HEADER.format(constants=printer.index(("special", "constants")))]
        if printer.team:
            for name in ("rank", "parts"):
                printer.line(f"{name} = {printer.entry(('special', name))}")
            printer.line(f"board = integers({printer.entry(('special', 'board'))})")
            printer.line(f"meet, present = board[{team.MEET}], board[{team.PRESENT}]")

    def at(self, moments: int) -> AbstractContextManager[None]:
        printer = self.printer
        if len(printer.lines) > PIECE_LINES:
            following = printer.entry(("special", ("piece", len(self.pieces) + 1)))
            printer.line(f"call({following}, moment, rows, count, table)")
            self.pieces.append("\n".join(printer.lines))
            self.start_piece()
        self.used |= moments
        return printer.block(f"if moment & {moments}")

    def fused(self) -> list[list[str]]:
        """Group the operations so that elementwise ones with the same axes share a loop."""
        circuit, moments = self.circuit, self.schedule.moments
        groups: list[list[str]] = []
        keys: list[object] = []
        group_of: dict[str, int] = {}

        def is_delayed(name: str) -> bool:
            operation = circuit.operations[name]
            return isinstance(operation, Send) and operation.source in circuit.delays

        # A send that looks ahead along a delay's line must do so before the line moves on.
        for name in sorted(moments, key=is_delayed, reverse=True):
            operation = circuit.operations[name]
            earliest = max((group_of.get(source, 0) for source in reads(operation)), default=0)
            if name not in self.printer.storage:
                group_of[name] = earliest
                continue
            alone = isinstance(operation, Send | Reduce)
            key = name if alone else (circuit.axes[name], moments[name])
            if key not in keys[earliest:]:
                keys.append(key)
                groups.append([])
            group_of[name] = keys.index(key, earliest)
            groups[group_of[name]].append(name)
        return groups

    def send(self, name: str, operation: Send) -> None:
        for stage in range(stages_of(self.task.memory[operation.weights])):
            with self.printer.shared_out(True):
                self.send_stage(name, operation, stage)

    def send_stage(self, name: str, operation: Send, stage: int) -> None:
        printer, source = self.printer, operation.source
        out = f"reals({printer.entry(('address', name))})"
        index = f"({stage} * parts + {printer.part})" if printer.part else stage
        channel = printer.entry(("channel", operation.route))
        channel = f"integers({channel}) + {index} * {sending.TABLE_FIELDS}"

        def call(activity: str, rows: str, count: str) -> None:
            routine = printer.entry(("routine", operation.route))
            printer.line(f"call({routine}, {activity}, {out}, {rows}, {count}, {channel})")

        if printer.storage[source] == "row":
            call(f"reals({printer.entry(('address', source))})", "rows", "count")
            return
        with printer.each_row() as row:
            # The routine adds the row's offset, so take that from the stimulus's own place.
            size = row.size(self.circuit.axes[source][0])
            call(f"{row.pointer(source)} - {row.row} * padded({size})", f"rows + {row.place}", "1")

    def define(self, row: Row, names: list[str]) -> None:
        with row.loops(self.circuit.axes[names[0]], []):
            for name in names:
                row.values[Symbol(name)] = value = row.computed(name)
                self.printer.line(f"{row.element(name)} = {value}")

    def total(self, row: Row, operation: Reduce, start: str, size: str) -> str:
        printer, function = self.printer, operation.function
        first = {"max": "real(-math.inf)", "min": "real(math.inf)"}.get(function, "ZERO")
        total = printer.let(first)
        with row.loop(operation.axis, start, f"{start} + {size}"):
            step = "+" if first == "ZERO" else function
            printer.line(f"{total} = {apply(step, total, row.value(operation.expression))}")
        if sparse := row.synapses(operation.axis):
            size = f"max({sparse[1]} - {sparse[0]}, 1)"
        return printer.let(f"{total} / real({size})") if function == "mean" else total

    def reduce(self, row: Row, name: str, operation: Reduce) -> None:
        printer, axis = self.printer, operation.axis
        if not operation.keeps_axis:
            axes = self.circuit.axes[name]
            with row.loops(axes, [], innermost=False):
                row.load(axes, [operation.expression])
                total = self.total(row, operation, "0", row.size(axis))
                printer.line(f"{row.element(name)} = {total}")
            return
        if operation.function == "winners":
            with row.loop(axis):
                printer.line(f"{row.element(name)} = {row.value(operation.expression)}")
        size = row.hoist(f"{row.size(axis)} // {row.setting(name, 'pools')}")
        start = printer.fresh("s")
        with printer.block(f"for {start} in range(0, {row.size(axis)}, {size})"):
            if operation.function == "winners":
                k, heap = (printer.entry(("special", (key, name))) for key in ("k", "heap"))
                pool = f"{row.pointer(name)} + {start}"
                printer.line(f"keep_winners({pool}, {size}, {k}, integers({heap}))")
            else:
                total = self.total(row, operation, start, size)
                with row.loop(axis, start, f"{start} + {size}"):
                    printer.line(f"{row.element(name)} = {total}")

    def assign(self, moment: int, values: Mapping[str, Expression | None]) -> None:
        """Set variables together. Those with most axes go first: only they can read the others."""

        def key(name: str) -> tuple[int, str, Axes]:
            return -len(self.circuit.axes[name]), owner_of(name), self.circuit.axes[name]

        for (_, owner, axes), group in groupby(sorted(values, key=key), key):
            with self.at(moment):
                if len(axes) == 2 and (deferral := self.deferrals.get(f"{owner}.w")):
                    deferral.hold()
                    continue
                with self.printer.shared_out(bool(axes)), self.printer.each_row() as row:
                    steady = moment == STEP and self.task.steady is not None
                    assign(row, axes, {name: values[name] for name in group}, steady)

    def work(self, names: list[str]) -> None:
        printer, operation = self.printer, self.circuit.operations[names[0]]
        if isinstance(operation, Send):
            deferral = self.deferrals.get(operation.route)
            if deferral:
                with printer.block(f"if {deferral.held.pending}"):
                    deferral.send(names[0], operation.source)
            elif deferral_back := self.deferrals.get(operation.weights):
                deferral_back.catch_up()
            with printer.block("else") if deferral else nullcontext():
                self.send(names[0], operation)
            return
        inputs = set(printer.through_inlined(reads(operation)))
        for deferral in self.deferrals.values():
            if inputs.intersection(deferral.variables):
                deferral.catch_up()
        whole = isinstance(operation, Reduce) and operation.keeps_axis
        divisible = bool(self.circuit.axes[names[0]]) and not whole
        with printer.shared_out(divisible), printer.each_row() as row:
            if isinstance(operation, Reduce):
                self.reduce(row, names[0], operation)
            else:
                self.define(row, names)

    def generate(self) -> Kernel:
        printer, schedule = self.printer, self.schedule
        self.start_piece()
        for names in self.fused():
            with self.at(schedule.moments[names[0]]):
                self.work(names)
        self.assign(STEP, dict.fromkeys(schedule.advancing))
        for moment, variables in schedule.rules.items():
            self.assign(moment, dict.fromkeys(variables))
        for index, values in enumerate(schedule.resets):
            self.assign(RESET << index, values)
        if schedule.until:
            with self.at(AFTER), printer.shared_out(False), printer.each_row() as row:
                met = row.value(Symbol(schedule.until))
                printer.line(f"{row.cursor(driver.MOVING)} = not abs({met}) > ZERO")
        for deferral in self.deferrals.values():
            with self.at(driver.CATCH_UP):
                deferral.catch_up()
                # Even with nothing to do, or the leader could move on before all have looked.
                printer.meet()
        pieces = [*self.pieces, "\n".join(printer.lines)]
        return Kernel(pieces, list(printer.slots), printer.storage, self.used)


def generate(task: Task, in_team: bool) -> Kernel:
    return _Generator(task, in_team).generate()
