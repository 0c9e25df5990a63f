"""Printing the loops that give states and rules' variables their new values."""

from __future__ import annotations

from collections.abc import Mapping

from neurosim.circuit.operations import DT, Axes
from neurosim.engines.native import driver
from neurosim.engines.native.printing import Row
from neurosim.equations.tree import Expression, Symbol


def flag(row: Row, field: int, condition: str) -> None:
    """Set a field of the cursor. It is never cleared, since other threads write there too."""
    place = row.cursor(field)
    with row.printer.block(f"if {condition}"):
        row.printer.line(f"{place} = 1")


def assign(row: Row, axes: Axes, values: Mapping[str, Expression | None], steady: bool) -> None:
    """Set variables together: each to its expression, or to its next value if that is None."""
    printer, states = row.printer, row.printer.circuit.states
    # A sum of sizes is quicker than a test of each, and a NaN comes through it.
    sizes, moving = printer.let("ZERO"), printer.let("False")
    with row.loops(axes, [value or states[name].change for name, value in values.items()]):
        new = {n: row.value(value) if value else row.advanced(n) for n, value in values.items()}
        for name in new if steady else ():
            # The derivative itself: a step so short that rounding swallows it is no rest.
            change, old = row.value(states[name].change), row.value(Symbol(name))
            if not states[name].integrated:
                change = f"({change} - {old}) / {row.constant(DT.name)}"
            bar = f"{row.constant('#steady')} + ROUNDING * abs({old})"
            printer.line(f"{moving} |= abs({change}) >= {bar}")
        for name, value in new.items():
            printer.line(f"{sizes} += abs({value})")
            printer.line(f"{row.element(name)} = {value}")
    flag(row, driver.LATE_FAULT if row.deferred else driver.FAULT, f"not {sizes} < LIMIT")
    if steady:
        flag(row, driver.MOVING, moving)
