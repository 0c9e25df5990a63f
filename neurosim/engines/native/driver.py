"""The time loop: compiled once, it calls a circuit's kernel at each moment of the schedule.

A row of the state holds one stimulus in progress, and its cursor says how far that has got.
A row that finishes takes the next track: a run of presentations that must stay in order.
"""

from __future__ import annotations

from typing import Any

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


def _cursor(plan: Pointer, row: int) -> Pointer:
    return integers(plan[CURSORS]) + row * CURSOR_FIELDS


def _is_last(plan: Pointer, cursor: Pointer) -> Any:
    return (cursor[TAKEN] + 1 == plan[STEPS]) | (cursor[QUIET] == plan[PATIENCE])


def _has_fault(cursor: Pointer) -> Any:
    return cursor[FAULT] | cursor[LATE_FAULT]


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
    cursor, period = _cursor(plan, rows[0]), plan[COMMON_PERIOD]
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
def _show(plan: Pointer, place: Pointer) -> None:
    """Give the row at a place in the list its next stimulus, and reset it if that is due."""
    cursor, table = _cursor(plan, place[0]), integers(plan[TABLE])
    cursor[QUIET], cursor[STIMULUS] = 0, integers(plan[STIMULI])[cursor[POSITION]]
    call(plan[KERNEL], SHOW, place, 1, table)
    if integers(plan[RESETS])[cursor[POSITION]]:
        cursor[CLOCK] = integers(plan[FIRST_CLOCKS])[cursor[STIMULUS]]
        moment = RESET
        while moment <= plan[MOMENTS] & ~CATCH_UP:
            call(plan[KERNEL], moment, place, 1, table)
            moment *= 2


@compiled
def _observe(plan: Pointer, width: int) -> None:
    """Watch the rows that have stepped, and record those that are due."""
    rows, picked, table = integers(plan[ROWS]), integers(plan[PICKED]), integers(plan[TABLE])
    count = 0
    for k in range(width):
        cursor = _cursor(plan, rows[k])
        cursor[QUIET] = 0 if cursor[MOVING] else cursor[QUIET] + 1
        if plan[WATCH]:
            where = rows[k], cursor[TAKEN] + 1, cursor[STIMULUS], cursor[CLOCK]
            call(plan[WATCH], table, integers(plan[WATCH_TABLE]), *where)
        period = plan[COMMON_PERIOD]
        if _is_last(plan, cursor) or (period and (cursor[TAKEN] + 1) % period == 0):
            picked[count] = rows[k]
            count += 1
    if count:
        call(plan[KERNEL], OBSERVE, picked, count, table)
    for k in range(count):
        cursor = _cursor(plan, picked[k])
        taken = cursor[TAKEN] + 1
        for index in range(plan[TAP_COUNT]):
            tap = integers(plan[TAPS]) + index * TAP_FIELDS
            if taken % tap[PERIOD] == 0 if tap[PERIOD] else _is_last(plan, cursor):
                time = taken // tap[PERIOD] - 1 if tap[PERIOD] else 0
                _record(tap, picked[k], cursor[STIMULUS] * tap[TIMES] + time)


@compiled
def _learn(plan: Pointer, place: Pointer) -> None:
    """Apply the rules that are due, and record what they have made."""
    cursor, table = _cursor(plan, place[0]), integers(plan[TABLE])
    due = plan[MOMENTS] & (LEARN_STEP | LEARN_STIMULUS if _is_last(plan, cursor) else LEARN_STEP)
    if due and not _has_fault(cursor):
        cursor[DUE_STIMULUS], cursor[DUE_CLOCK] = cursor[STIMULUS], cursor[CLOCK]
        call(plan[KERNEL], due, place, 1, table)
    plan[TOTAL_STEPS] += 1
    for index in range(plan[TAP_COUNT], plan[TAP_COUNT] + plan[OVERALL_COUNT]):
        tap = integers(plan[TAPS]) + index * TAP_FIELDS
        if plan[TOTAL_STEPS] % tap[PERIOD] == 0:
            call(plan[KERNEL], CATCH_UP, place, 1, table)
            _record(tap, place[0], plan[TOTAL_STEPS] // tap[PERIOD] - 1)


@compiled
def _end_stimulus(plan: Pointer, place: Pointer) -> None:
    """A row whose track is done changes places with the last that is live."""
    cursor, rows = _cursor(plan, place[0]), integers(plan[ROWS])
    integers(plan[STEPS_TAKEN])[cursor[STIMULUS]] = cursor[TAKEN] + 1
    integers(plan[STOPPED])[cursor[STIMULUS]] = cursor[QUIET] == plan[PATIENCE]
    integers(plan[LAST_CLOCKS])[cursor[STIMULUS]] = cursor[CLOCK]
    plan[SHOWN] += 1
    cursor[TAKEN], cursor[POSITION] = 0, cursor[POSITION] + 1
    if cursor[POSITION] == cursor[END]:
        plan[LIVE] -= 1
        place[0], rows[plan[LIVE]] = rows[plan[LIVE]], place[0]


@compiled
def _take_steps(plan: Pointer, n_steps: int) -> None:
    kernel, table, rows = plan[KERNEL], integers(plan[TABLE]), integers(plan[ROWS])
    tracks, shown = integers(plan[TRACKS]), plan[SHOWN]
    eventful = plan[MOMENTS] & (AFTER | LEARN_STEP) or plan[OVERALL_COUNT] or plan[PATIENCE] >= 0
    while n_steps > 0 and not (plan[PAUSES] and plan[SHOWN] > shown):
        n_steps -= 1
        while plan[LIVE] < plan[WIDTH] and plan[NEXT_TRACK] < plan[TRACK_COUNT]:
            cursor, track = _cursor(plan, rows[plan[LIVE]]), tracks + 2 * plan[NEXT_TRACK]
            cursor[POSITION], cursor[END] = track[0], track[1]
            plan[NEXT_TRACK] += 1
            plan[LIVE] += 1
        width = min(plan[LIVE], plan[WIDTH])
        if width == 0:
            return
        for k in range(width):
            _cursor(plan, rows[k])[MOVING] = 0
            if _cursor(plan, rows[k])[TAKEN] == 0:
                _show(plan, rows + k)
        if width == 1 and not eventful:
            n_steps -= _hurry(plan, n_steps)
            if _has_fault(_cursor(plan, rows[0])):
                return
        call(kernel, STEP, rows, width, table)
        for k in range(width):
            _cursor(plan, rows[k])[CLOCK] += 1
        if plan[MOMENTS] & AFTER:
            call(kernel, AFTER, rows, width, table)
        _observe(plan, width)
        for k in range(width - 1, -1, -1):
            _learn(plan, rows + k)
            cursor = _cursor(plan, rows[k])
            if _has_fault(cursor):
                return
            if _is_last(plan, cursor):
                _end_stimulus(plan, rows + k)
            else:
                cursor[TAKEN] += 1


def advance(plan: Pointer, n_steps: int) -> None:
    """Advance up to WIDTH rows by `n_steps`. Return early at the end, a fault or a pause."""
    with no_subnormals():
        _take_steps(plan, n_steps)
        call(plan[KERNEL], CATCH_UP, integers(plan[ROWS]), 1, integers(plan[TABLE]))
