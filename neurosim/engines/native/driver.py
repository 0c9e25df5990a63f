"""The time loop: compiled once, it calls a circuit's kernel at each moment of the schedule.

A row of the state holds one stimulus in progress, and its cursor says how far that has got.
A row that finishes takes the next track: a run of presentations that must stay in order.
"""

from __future__ import annotations

from neurosim.circuit.schedule import (
    AFTER,
    LEARN_STEP,
    LEARN_STIMULUS,
    MAX_ROUNDS,
    OBSERVE,
    RESET,
    SHOW,
    STEP,
)
from neurosim.compiler.instructions import Pointer, call, copy_bytes, integers, no_subnormals
from neurosim.compiler.statements import compiled
from neurosim.engines.swings import unwatched

# The fields of a cursor.
STIMULUS, POSITION, END, TAKEN, CLOCK, MOVING, QUIET, FAULT = range(8)
# An update that was put off has a fault of its own, which belongs where the rules were last due.
LATE_FAULT, DUE_STIMULUS, DUE_CLOCK, CURSOR_FIELDS = range(8, 12)
# The moment at which such updates can wait no longer. It lies beyond those of any schedule.
CATCH_UP = RESET << MAX_ROUNDS + 1
# The fields of a tap.
SOURCE, SOURCE_STRIDE, BYTES, TARGET, TIMES, PERIOD, OFFSETS, PARTS, TAP_FIELDS = range(9)
# The fields of the plan. From KERNEL on they are addresses.
(
    LIVE,
    NEXT_TRACK,
    SHOWN,
    TOTAL_STEPS,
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
) = range(29)


@compiled
def _record(tap: Pointer, row: int, time: int) -> None:
    """Copy a row's parts: the whole variable, or one unit each."""
    source, offsets = tap[SOURCE] + row * tap[SOURCE_STRIDE], integers(tap[OFFSETS])
    for part in range(tap[PARTS]):
        target = tap[TARGET] + (time * tap[PARTS] + part) * tap[BYTES]
        copy_bytes(target, source + offsets[part], tap[BYTES])


@compiled
def _hurry(plan: Pointer, limit: int) -> int:
    """Take one row through steps in which nothing else happens, and return how many those were."""
    kernel, table, rows = plan[KERNEL], integers(plan[TABLE]), integers(plan[ROWS])
    cursor, period = integers(plan[CURSORS]) + rows[0] * CURSOR_FIELDS, plan[COMMON_PERIOD]
    steps = min(limit, plan[STEPS] - cursor[TAKEN] - 1)
    if period:
        steps = min(steps, period - cursor[TAKEN] % period - 1)
    if plan[WATCH]:
        steps = min(steps, unwatched(integers(plan[WATCH_TABLE]), cursor[TAKEN]))
    done = 0
    while done < steps and not cursor[FAULT]:
        call(kernel, STEP, rows, 1, table)
        cursor[CLOCK] += 1
        cursor[TAKEN] += 1
        done += 1
    plan[TOTAL_STEPS] += done
    return done


@compiled
def _take_steps(plan: Pointer, n_steps: int) -> None:
    kernel, table, moments = plan[KERNEL], integers(plan[TABLE]), plan[MOMENTS]
    cursors, rows, picked = integers(plan[CURSORS]), integers(plan[ROWS]), integers(plan[PICKED])
    stimuli, resets, tracks = (
        integers(plan[STIMULI]),
        integers(plan[RESETS]),
        integers(plan[TRACKS]),
    )
    uneventful = not moments & (AFTER | LEARN_STEP) | plan[OVERALL_COUNT] and plan[PATIENCE] < 0
    while n_steps > 0:
        n_steps -= 1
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
                    while moment <= moments & ~CATCH_UP:
                        call(kernel, moment, rows + k, 1, table)
                        moment *= 2

        if uneventful and width == 1:
            n_steps -= _hurry(plan, n_steps)
            if cursors[rows[0] * CURSOR_FIELDS + FAULT]:
                return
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
            if learning and not cursor[FAULT] | cursor[LATE_FAULT]:
                cursor[DUE_STIMULUS], cursor[DUE_CLOCK] = cursor[STIMULUS], cursor[CLOCK]
                call(kernel, learning, rows + k, 1, table)
            if cursor[FAULT] | cursor[LATE_FAULT]:
                return
            plan[TOTAL_STEPS] += 1
            for index in range(plan[TAP_COUNT], plan[TAP_COUNT] + plan[OVERALL_COUNT]):
                tap = integers(plan[TAPS]) + index * TAP_FIELDS
                if plan[TOTAL_STEPS] % tap[PERIOD] == 0:
                    call(kernel, CATCH_UP, rows + k, 1, table)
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


def advance(plan: Pointer, n_steps: int) -> None:
    """Advance up to WIDTH rows by `n_steps`. Return early at the end, a fault or a pause."""
    with no_subnormals():
        _take_steps(plan, n_steps)
        call(plan[KERNEL], CATCH_UP, integers(plan[ROWS]), 1, integers(plan[TABLE]))
