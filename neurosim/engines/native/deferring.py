"""Putting off a rule's update until the weights next send, so that one pass over them does both.

When the rule is due, the few values that it reads are held. Anything else that then reads the
weights has the update done first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from neurosim.circuit.operations import Define, owner_of, variables_in
from neurosim.circuit.operators import Dense
from neurosim.engines.native import driver
from neurosim.engines.native.assigning import assign, flag
from neurosim.engines.native.printing import Held, Printer, Row
from neurosim.engines.task import Task

# Fewer weights than this stay in the fastest caches anyway.
MANY_WEIGHTS = 10_000


@dataclass(frozen=True)
class Deferral:
    printer: Printer
    weights: str
    # All that the rule keeps for each synapse, with the weights.
    variables: tuple[str, ...]
    held: Held

    def hold(self) -> None:
        """Print what happens when the rule is due."""
        printer = self.printer
        self.catch_up()
        with printer.shared_out(True), printer.each_row() as row:
            for name in self.held.variables:
                with row.loops(printer.circuit.axes[name], []):
                    copy = row.held_pointer(self.held, name)
                    printer.line(f"{copy}[{row.offset(name)}] = {row.element(name)}")
            printer.line(f"{self.held.pending} = {row.cursor(driver.STIMULUS)} + 1")

    def catch_up(self) -> None:
        """Print the update by itself, for when one is pending."""
        printer = self.printer
        with printer.block(f"if {self.held.pending}"):
            with printer.shared_out(True), printer.each_row() as row:
                row.deferred = self.held
                axes = printer.circuit.axes[self.weights]
                assign(row, axes, dict.fromkeys(self.variables), steady=False)
            printer.line(f"{self.held.pending} = 0")

    def send(self, name: str, source: str) -> None:
        """Print the pending update and the product that follows it."""
        printer = self.printer
        with printer.shared_out(True), printer.each_row() as row:
            activity, out = row.pointer(source), row.pointer(name)
            row.deferred = self.held
            start, stop = row.share(printer.circuit.axes[self.weights][0])
            first = printer.let(start)
            # A few units at once spare trips to what all read. More would not fit the registers.
            for height in (3, 2, 1):
                with printer.block(f"while {first} + {height} <= {stop}"):
                    units = [printer.let(f"{first} + {n}", "i") for n in range(height)]
                    totals = self._pass(row, units, activity)
                    for unit, total in zip(units, totals, strict=True):
                        printer.line(f"{out}[{unit}] = {total}")
                    printer.line(f"{first} += {height}")
        printer.line(f"{self.held.pending} = 0")

    def _pass(self, row: Row, units: list[str], activity: str) -> list[str]:
        printer = self.printer
        post, pre = printer.circuit.axes[self.weights]
        changes = [printer.circuit.states[name].change for name in self.variables]
        known = []
        for unit in units:
            row.indices, row.values = {post: unit}, {}
            row.load((post,), changes)
            known.append(row.values)
        totals, sizes = ([printer.let("ZERO") for _ in units] for _ in range(2))
        stores = []
        with row.loop(pre):
            for unit, values, total, size in zip(units, known, totals, sizes, strict=True):
                row.indices[post], row.values = unit, values
                new = {name: row.advanced(name) for name in self.variables}
                printer.line(f"{size} += {' + '.join(f'abs({x})' for x in new.values())}")
                stores += [f"{row.element(name)} = {value}" for name, value in new.items()]
                printer.line(f"{total} += {new[self.weights]} * {activity}[{row.indices[pre]}]")
            # Last of all, or what the units share would be read again after each.
            for store in stores:
                printer.line(store)
        flag(row, driver.LATE_FAULT, f"not {' + '.join(sizes)} < LIMIT")
        return totals


def deferrals(task: Task, printer: Printer) -> Iterator[Deferral]:
    circuit, ruled = task.circuit, [n for names in task.schedule.rules.values() for n in names]
    for weights in dict.fromkeys(send.weights for send in task.sent if not send.transposed):
        operator = task.memory[weights]
        large = isinstance(operator, Dense) and math.prod(operator.shape) >= MANY_WEIGHTS
        if not (large and weights in ruled):
            continue
        own = [n for n in ruled if owner_of(n) == owner_of(weights) and len(circuit.axes[n]) == 2]
        changes = (name for n in own for name in variables_in(circuit.states[n].change))
        inputs = [name for name in printer.through_inlined(changes) if name not in own]
        # Noise for each synapse is drawn where it is used, and cannot be held.
        if all(n in printer.storage or isinstance(circuit.operations[n], Define) for n in inputs):
            changing = [n for n in inputs if printer.storage.get(n) == "row" or n in ruled]
            pending = printer.entry(("special", ("pending", weights)))
            yield Deferral(printer, weights, tuple(own), Held(weights, tuple(changing), pending))
