"""The time loop: compiled once, it calls a circuit's kernel at each moment of the schedule.

A row of the state holds one stimulus in progress, and its cursor says how far that has got.
A row that finishes takes the next track: a run of presentations that must stay in order.
"""

from __future__ import annotations

from neurosim.circuit.schedule import AFTER, LEARN_STEP, LEARN_STIMULUS, OBSERVE, RESET, SHOW, STEP
from neurosim.compiler.instructions import Pointer, call, copy_bytes, integers
from neurosim.compiler.statements import compiled

# The fields of a cursor.
STIMULUS, POSITION, END, TAKEN, CLOCK, MOVING, QUIET, FAULT, CURSOR_FIELDS = range(9)
# The fields of a tap.
SOURCE, SOURCE_STRIDE, BYTES, TARGET, TIMES, PERIOD, OFFSETS, PARTS, TAP_FIELDS = range(9)
# The fields of the plan. From KERNEL on they are addresses.
(
    LIVE,
    NEXT_TRACK,
    SHOWN,
    TOTAL_STEPS,
    FAULTY,
    WIDTH,
    PAUSES,
    STEPS,
    PATIENCE,
    MOMENTS,
    TRACK_COUNT,
    TAP_COUNT,
    OVERALL_COUNT,
    COMMON_PERIOD,
    KERNEL,
    TABLE,
    CURSORS,
    ROWS,
    PICKED,
    TRACKS,
    STIMULI,
    RESETS,
    TAPS,
    STEPS_TAKEN,
    STOPPED,
    FIRST_CLOCKS,
    LAST_CLOCKS,
    WATCH,
    WATCH_TABLE,
    PLAN_FIELDS,
) = range(30)


@compiled
def _record(tap: Pointer, row: int, time: int) -> None:
    """Copy a row's parts: the whole variable, or one unit each."""
    source, offsets = tap[SOURCE] + row * tap[SOURCE_STRIDE], integers(tap[OFFSETS])
    for part in range(tap[PARTS]):
        target = tap[TARGET] + (time * tap[PARTS] + part) * tap[BYTES]
        copy_bytes(target, source + offsets[part], tap[BYTES])


@compiled
def advance(plan: Pointer, n_steps: int) -> None:
    """Advance up to WIDTH rows by `n_steps`. Return early at the end, a fault or a pause."""
    kernel, table, moments = plan[KERNEL], integers(plan[TABLE]), plan[MOMENTS]
    cursors, rows, picked = integers(plan[CURSORS]), integers(plan[ROWS]), integers(plan[PICKED])
    stimuli, resets, tracks = (
        integers(plan[STIMULI]),
        integers(plan[RESETS]),
        integers(plan[TRACKS]),
    )
    for _ in range(n_steps):
        while plan[LIVE] < plan[WIDTH] and plan[NEXT_TRACK] < plan[TRACK_COUNT]:
            cursor = cursors + rows[plan[LIVE]] * CURSOR_FIELDS
            cursor[POSITION] = tracks[2 * plan[NEXT_TRACK]]
            cursor[END] = tracks[2 * plan[NEXT_TRACK] + 1]
            plan[NEXT_TRACK] += 1
            plan[LIVE] += 1
        width = min(plan[LIVE], plan[WIDTH])
        if width == 0:
            return

        for k in range(width):
            cursor = cursors + rows[k] * CURSOR_FIELDS
            cursor[MOVING] = 0
            if cursor[TAKEN] == 0:
                cursor[QUIET] = 0
                cursor[STIMULUS] = stimuli[cursor[POSITION]]
                call(kernel, SHOW, rows + k, 1, table)
                if resets[cursor[POSITION]]:
                    cursor[CLOCK] = integers(plan[FIRST_CLOCKS])[cursor[STIMULUS]]
                    moment = RESET
                    while moment <= moments:
                        call(kernel, moment, rows + k, 1, table)
                        moment *= 2

        call(kernel, STEP, rows, width, table)
        for k in range(width):
            cursors[rows[k] * CURSOR_FIELDS + CLOCK] += 1
        if moments & AFTER:
            call(kernel, AFTER, rows, width, table)

        count = 0
        for k in range(width):
            cursor = cursors + rows[k] * CURSOR_FIELDS
            taken = cursor[TAKEN] + 1
            cursor[QUIET] = 0 if cursor[MOVING] else cursor[QUIET] + 1
            if plan[WATCH]:
                where = cursor[STIMULUS], cursor[CLOCK]
                call(plan[WATCH], table, integers(plan[WATCH_TABLE]), rows[k], taken, *where)
            last = taken == plan[STEPS] or cursor[QUIET] == plan[PATIENCE]
            if last or (plan[COMMON_PERIOD] and taken % plan[COMMON_PERIOD] == 0):
                picked[count] = rows[k]
                count += 1
        if count:
            call(kernel, OBSERVE, picked, count, table)

        paused = False
        for k in range(width - 1, -1, -1):
            row = rows[k]
            cursor = cursors + row * CURSOR_FIELDS
            taken = cursor[TAKEN] + 1
            stopped = cursor[QUIET] == plan[PATIENCE]
            last = stopped or taken == plan[STEPS]
            for index in range(plan[TAP_COUNT] if count else 0):
                tap = integers(plan[TAPS]) + index * TAP_FIELDS
                if taken % tap[PERIOD] == 0 if tap[PERIOD] else last:
                    time = taken // tap[PERIOD] - 1 if tap[PERIOD] else 0
                    _record(tap, row, cursor[STIMULUS] * tap[TIMES] + time)
            learning = moments & (LEARN_STEP | LEARN_STIMULUS if last else LEARN_STEP)
            if learning and not cursor[FAULT]:
                call(kernel, learning, rows + k, 1, table)
            if cursor[FAULT]:
                plan[FAULTY] = row
                return
            plan[TOTAL_STEPS] += 1
            for index in range(plan[TAP_COUNT], plan[TAP_COUNT] + plan[OVERALL_COUNT]):
                tap = integers(plan[TAPS]) + index * TAP_FIELDS
                if plan[TOTAL_STEPS] % tap[PERIOD] == 0:
                    _record(tap, row, plan[TOTAL_STEPS] // tap[PERIOD] - 1)
            cursor[TAKEN] = 0 if last else taken
            if last:
                integers(plan[STEPS_TAKEN])[cursor[STIMULUS]] = taken
                integers(plan[STOPPED])[cursor[STIMULUS]] = stopped
                integers(plan[LAST_CLOCKS])[cursor[STIMULUS]] = cursor[CLOCK]
                plan[SHOWN] += 1
                paused = plan[PAUSES] != 0
                cursor[POSITION] += 1
                if cursor[POSITION] == cursor[END]:
                    plan[LIVE] -= 1
                    rows[k], rows[plan[LIVE]] = rows[plan[LIVE]], row
        if paused:
            return
