"""Watching for the signs of too long a step.

In windows of steps, each step is set against the derivative where it ends. If dt is short enough
they nearly agree. If they oppose each other, the step has jumped over its goal.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.compiler.elementary import sqrt
from neurosim.compiler.instructions import (
    Pointer,
    address,
    doubles,
    integers,
    like,
    real_type,
    select,
)
from neurosim.compiler.machine import routine
from neurosim.compiler.statements import compiled, each
from neurosim.compiler.values import DOUBLE, WHOLE
from neurosim.engines.task import Swing, Task
from neurosim.equations.tree import Symbol

WINDOW = 8
# A swing of less than this share of its state does no harm.
HARMLESS = 1e-3
# A phase is watched throughout if that takes no more than so many visits to a value.
BUDGET = 10_000_000
# The head of the table, and then the fields for each state. From VALUES on they are addresses.
STATES, STEPS, SPACING, STEP_LENGTH, HEAD = range(5)
SIZE, STRIDE, VALUES, DERIVATIVE, SCRATCH, SUMS, FINDINGS, FIELDS = range(8)
# What is summed over a window, for each row.
APART, SIZES, REVERSALS, FIRST, SCALE, EARLIER, SUM_FIELDS = range(7)
# The findings are the fields of a Swing.
WINDOWS, ROUGH, SWINGING, ALTERNATING, REPEATED, SUSTAINED, WORST, STIMULUS, CLOCK = range(
    len(Swing._fields)
)


@compiled
def _place(table: Pointer, taken: int) -> Any:
    """Count from the start of a window. There is one at the start, and others up to the end."""
    later = (taken - table[STEPS] + WINDOW - 1) & (table[SPACING] - 1)
    return taken - 1 if taken <= WINDOW else later


@compiled
def unwatched(table: Pointer, taken: int) -> Any:
    """Return how many steps after this one lie before a window."""
    place = _place(table, taken + 1)
    return table[SPACING] - place if place >= WINDOW else 0


@compiled
def watch(real: Pointer, table: Pointer, row: int, taken: int, stimulus: int, clock: int) -> None:
    """Call this after each step."""
    place, last = _place(table, taken), min(WINDOW, table[STEPS]) - 1
    if taken > WINDOW and (place > last or taken - place <= WINDOW):
        return
    for index in range(table[STATES]):
        state = table + HEAD + index * FIELDS
        size, staged = state[SIZE], state[DERIVATIVE] != 0
        now = like(real, state[VALUES]) + row * state[STRIDE]
        slope = like(real, state[DERIVATIVE if staged else VALUES]) + row * state[STRIDE]
        before = like(real, state[SCRATCH]) + 2 * row * size
        stepped, dt = before + size, doubles(table[STEP_LENGTH])[0]
        along = ahead = behind = scale = 0.0
        for i in each(size):
            value, step, earlier = map(DOUBLE, (now[i], now[i] - before[i], stepped[i]))
            # An Euler step is itself the derivative where the step before it ended.
            pull = select(staged, dt * slope[i], step)
            along += pull * earlier
            ahead += pull * pull
            behind += earlier * earlier
            scale += value * value
            before[i], stepped[i] = value, step
        sums = doubles(state[SUMS]) + row * SUM_FIELDS
        if taken == 1:
            sums[SCALE] = sums[EARLIER] = 0.0
        if place == 2:
            sums[APART] = sums[SIZES] = sums[REVERSALS] = 0.0
            sums[FIRST] = ahead + behind
        sums[SCALE] = max(sums[SCALE], scale)
        sums[APART] += ahead + behind - 2 * along
        sums[SIZES] += ahead + behind
        sums[REVERSALS] += along < -0.5 * sqrt(ahead * behind)
        if place < last:
            continue
        findings = doubles(state[FINDINGS])
        swing = sqrt(sums[SIZES] / (2 * (last - 1) * sums[SCALE] + 1e-300))
        findings[WINDOWS] += 1
        if swing < HARMLESS:
            continue
        # The derivative turns by a third of its size in a step, and not just as a state settles.
        lasting = ahead + behind >= 0.9 * sums[FIRST]
        findings[ROUGH] += sums[APART] > 0.05 * sums[SIZES] and ahead + behind > 0.2 * sums[FIRST]
        # Stages can also cancel, so that a state stays where its derivative is not zero.
        if sums[APART] > 0.6 * sums[SIZES] and (sums[REVERSALS] or (staged and lasting)):
            findings[SWINGING] += 1
            findings[ALTERNATING] += sums[REVERSALS] == WINDOW - 2
            findings[REPEATED] += sums[EARLIER] > 0 and sums[SIZES] >= 0.9 * sums[EARLIER]
            findings[SUSTAINED] += sums[REVERSALS] >= 4 and lasting and sums[APART] > sums[SIZES]
            sums[EARLIER] = sums[SIZES]
            if swing > findings[WORST]:
                findings[WORST], findings[STIMULUS], findings[CLOCK] = swing, stimulus, clock


def watched(task: Task) -> dict[str, str | None]:
    """Return the states to watch, each with the variable of its derivative if it has stages."""
    found: dict[str, str | None] = {}
    for name in task.schedule.states if task.steps >= 4 else ():
        state, circuit = task.circuit.states[name], task.circuit
        # A clamp moves a state in its own way.
        if not state.integrated:
            continue
        if state.method == "rk4" and isinstance(slope := state.derivative, Symbol):
            if (
                slope.name in task.schedule.moments
                and circuit.axes[slope.name] == circuit.axes[name]
            ):
                found[name] = slope.name
        elif state.method:
            found[name] = None
    return found


class Watch:
    """The table for `watch`, given each variable's values as (rows, units)."""

    def __init__(self, task: Task, arrays: Mapping[str, Array]) -> None:
        states = watched(task)
        self.findings = {name: np.zeros(len(Swing._fields)) for name in states}
        self.held = [np.array([task.dt])]
        visits = task.steps * len(task.presentations.stimuli)
        visits *= sum(60 + math.prod(task.circuit.extent(name)) for name in states)
        sparsest = max(64, 1 << (task.steps // 64).bit_length())
        spacing = min(WINDOW << 2 * (visits // BUDGET).bit_length(), sparsest)
        table = [len(states), task.steps, spacing, address(self.held[0])]
        for name, slope in states.items():
            rows, size = arrays[name].shape
            own = [np.zeros((rows, 2, size), task.dtype), np.zeros((rows, SUM_FIELDS))]
            table += [size, arrays[name].strides[0] // task.dtype.itemsize]
            table += [address(arrays[name]), address(arrays[slope]) if slope else 0]
            table += map(address, [*own, self.findings[name]])
            self.held += own
        self.table = np.array(table, np.int64)
        arguments = real_type(task.dtype).pointer, integers, *[WHOLE] * 4
        self.routine = routine(watch, *arguments) if states else None

    def after_step(self, taken: int, stimulus: int, clock: int) -> None:
        """Watch the first row, from Python."""
        if self.routine:
            self.routine(0, address(self.table), 0, taken, stimulus, clock)

    def swings(self) -> list[tuple[str, Swing]]:
        return [(name, Swing(*found.tolist())) for name, found in self.findings.items()]
