"""Watching for the signs of too long a step.

In windows of steps, each step is set against the derivative where it ends. If dt is short enough
they nearly agree. If they oppose each other, the step has jumped over its goal.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from neurosim.arrays import Array
from neurosim.engines.native.intrinsics import Pointer, address, doubles, like, routine, shifted
from neurosim.engines.task import Swing, Task
from neurosim.equations.tree import Symbol

WINDOW = 8
# A swing of less than this share of its state does no harm.
HARMLESS = 1e-3
# A phase is watched throughout if that takes no more than so many visits to a value.
BUDGET = 10_000_000
# The head of the table, and then the fields for each state. All but SIZE are addresses.
STATES, STEPS, SPACING, STEP_LENGTH, HEAD = range(5)
SIZE, VALUES, DERIVATIVE, SCRATCH, SUMS, FINDINGS, FIELDS = range(7)
# What is summed over a window, for each row.
APART, SIZES, REVERSALS, FIRST, SCALE, EARLIER, SUM_FIELDS = range(7)
# The findings are the fields of a Swing.
WINDOWS, ROUGH, SWINGING, ALTERNATING, REPEATED, SUSTAINED, WORST, STIMULUS, CLOCK = range(
    len(Swing._fields)
)


def watch(real: Pointer, table: Pointer, row: int, taken: int, stimulus: int, clock: int) -> None:
    """Call this after each step. There is a window at the start, and others up to the end."""
    place, last = taken - 1, min(WINDOW, table[STEPS]) - 1
    if taken > WINDOW:
        place = (taken - table[STEPS] + last) & (table[SPACING] - 1)
        if place > last or taken - place <= WINDOW:
            return
    for index in range(table[STATES]):
        state = shifted(table, HEAD + index * FIELDS)
        size, staged = state[SIZE], state[DERIVATIVE] != 0
        now = shifted(like(real, state[VALUES]), row * size)
        slope = shifted(like(real, state[DERIVATIVE if staged else VALUES]), row * size)
        before = shifted(like(real, state[SCRATCH]), 2 * row * size)
        stepped, dt = shifted(before, size), doubles(table[STEP_LENGTH])[0]
        along = ahead = behind = scale = 0.0
        for i in range(size):
            step = now[i] - before[i]
            # An Euler step is itself the derivative where the step before it ended.
            pull = dt * slope[i] if staged else 1.0 * step
            along += pull * stepped[i]
            ahead += pull * pull
            behind += 1.0 * stepped[i] * stepped[i]
            scale += 1.0 * now[i] * now[i]
            before[i], stepped[i] = now[i], step
        sums = shifted(doubles(state[SUMS]), row * SUM_FIELDS)
        if taken == 1:
            sums[SCALE] = sums[EARLIER] = 0.0
        if place == 2:
            sums[APART] = sums[SIZES] = sums[REVERSALS] = 0.0
            sums[FIRST] = ahead + behind
        sums[SCALE] = max(sums[SCALE], scale)
        sums[APART] += ahead + behind - 2 * along
        sums[SIZES] += ahead + behind
        sums[REVERSALS] += along < -0.5 * math.sqrt(ahead * behind)
        if place < last:
            continue
        findings = doubles(state[FINDINGS])
        swing = math.sqrt(sums[SIZES] / (2 * (last - 1) * sums[SCALE] + 1e-300))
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
            findings[REPEATED] += sums[SIZES] >= 0.9 * sums[EARLIER] > 0
            findings[SUSTAINED] += sums[REVERSALS] >= 4 and lasting and sums[APART] > sums[SIZES]
            sums[EARLIER] = sums[SIZES]
            if swing > findings[WORST]:
                findings[WORST], findings[STIMULUS], findings[CLOCK] = swing, stimulus, clock


@cache
def _routine(dtype: np.dtype[Any]) -> Any:
    whole = types.int64
    return routine(watch, types.CPointer(from_dtype(dtype)), types.CPointer(whole), *[whole] * 4)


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
        visits *= sum(20 + math.prod(task.circuit.extent(name)) for name in states)
        sparsest = max(64, 1 << (task.steps // 64).bit_length())
        spacing = min(WINDOW << (visits // BUDGET).bit_length(), sparsest)
        table = [len(states), task.steps, spacing, address(self.held[0])]
        for name, slope in states.items():
            rows, size = arrays[name].shape
            own = [np.zeros((rows, 2, size), task.dtype), np.zeros((rows, SUM_FIELDS))]
            table += [size, address(arrays[name]), address(arrays[slope]) if slope else 0]
            table += map(address, [*own, self.findings[name]])
            self.held += own
        self.table = np.array(table, np.int64)
        self.routine = _routine(task.dtype) if states else None

    def after_step(self, taken: int, stimulus: int, clock: int) -> None:
        """Watch the first row, from Python."""
        if self.routine:
            table = self.table.ctypes.data_as(self.routine.ctypes.argtypes[1])
            self.routine.ctypes(None, table, 0, taken, stimulus, clock)

    def swings(self) -> list[tuple[str, Swing]]:
        return [(name, Swing(*found.tolist())) for name, found in self.findings.items()]
