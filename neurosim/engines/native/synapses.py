"""Sending through sparse weights. The routines are called as those of `sending` are.

Reading the synapses takes most of the time. So one pass serves as many activities as a vector has
lanes: those of several stimuli or, behind a delay, those of the next few steps.
"""

from __future__ import annotations

from typing import Any

from neurosim.compiler.instructions import Pointer, indices32, integers, like
from neurosim.compiler.statements import compiled, each, unrolled
from neurosim.compiler.values import local
from neurosim.engines.native.driver import CLOCK, CURSOR_FIELDS
from neurosim.engines.native.products import padded, vectors
from neurosim.engines.native.sending import (
    FIRST,
    POST,
    PRE,
    SECOND,
    SENT,
    SENT_DENSE,
    START,
    STRIDE,
    THIRD,
)

# More fields of the table: each source's and target's lanes, and then what a delay needs.
SOURCE_LANES, TARGET_LANES, LINE, LINE_LENGTH, CURSORS, LANE, LANES_FILLED = range(
    THIRD + 1, THIRD + 8
)


@compiled
def _sum_inputs(real: Pointer, source: Pointer, target: Pointer, table: Pointer) -> None:
    """The source and the target hold either numbers or vectors."""
    weights, sources = like(real, table[FIRST]), indices32(table[SECOND])
    starts, sums = integers(table[THIRD]), local(target.type.target, 4)
    for i in range(table[POST]):
        synapse = starts[i]
        for n in unrolled(4):
            sums[n] = 0
        # Several sums at once, so that none waits for the one before.
        for width in (4, 1):
            while synapse + width <= starts[i + 1]:
                for n in unrolled(width):
                    sums[n] += weights[synapse + n] * source[sources[synapse + n]]
                synapse += width
        target[i] = sums[0] + sums[1] + sums[2] + sums[3]


@compiled
def _sum_lanes(activities: list[Pointer], table: Pointer) -> None:
    packed, results = (like(activities[0], table[x]) for x in (SOURCE_LANES, TARGET_LANES))
    for j in range(table[PRE]):
        for lane, activity in enumerate(activities):
            packed[j * len(activities) + lane] = activity[j]
    _sum_inputs(packed, vectors(packed), vectors(results), table)


@compiled
def _take_lane(lane: int, out: Pointer, row: int, table: Pointer) -> None:
    results, lanes = like(out, table[TARGET_LANES]), vectors(out).type.lanes
    target = out + row * table[STRIDE] + table[START]
    for i in range(table[POST]):
        target[i] = results[i * lanes + lane]


@compiled
def send_sparse(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    lanes, stride = vectors(out).type.lanes, padded(table[PRE])
    # So that the engine runs several stimuli at once.
    table[SENT] += count
    table[SENT_DENSE] += count
    for k in range(0, count, lanes):
        if k + 1 == count:
            target = out + rows[k] * table[STRIDE] + table[START]
            _sum_inputs(out, activity + rows[k] * stride, target, table)
            return
        _sum_lanes(
            [activity + rows[min(k + n, count - 1)] * stride for n in unrolled(lanes)], table
        )
        for lane in range(min(lanes, count - k)):
            _take_lane(lane, out, rows[k + lane], table)


@compiled
def _find_lane(source: Pointer, table: Pointer) -> Any:
    """Return the last lane that was used or the next, if it holds just this activity. Else -1."""
    packed, lanes = like(source, table[SOURCE_LANES]), vectors(source).type.lanes
    for lane in range(table[LANE], min(table[LANE] + 2, table[LANES_FILLED])):
        j = 0
        while j < table[PRE] and packed[j * lanes + lane] == source[j]:
            j += 1
        if j == table[PRE]:
            return lane
    return -1


@compiled
def send_delayed(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """Send what waits in the delay's line too, and keep the results for when it arrives."""
    pre, length, lanes = table[PRE], table[LINE_LENGTH], vectors(out).type.lanes
    for k in range(count):
        source = activity + rows[k] * padded(pre)
        table[LANE] = _find_lane(source, table)
        if table[LANE] < 0:
            line = like(out, table[LINE]) + rows[k] * padded(length * pre)
            clock = integers(table[CURSORS])[rows[k] * CURSOR_FIELDS + CLOCK]
            coming = [line + (clock + n) % length * pre for n in unrolled(lanes - 1)]
            _sum_lanes([source, *coming], table)
            table[LANE], table[LANES_FILLED] = 0, min(lanes, length + 1)
        _take_lane(table[LANE], out, rows[k], table)


@compiled
def send_sparse_back(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """The transpose of sparse weights, as they are stored."""
    weights, targets = like(out, table[FIRST]), indices32(table[SECOND])
    starts = integers(table[THIRD])
    for k in range(count):
        source, target = activity + rows[k] * padded(table[PRE]), out + rows[k] * table[STRIDE]
        for i in each(table[POST]):
            target[i] = 0
        for j in range(table[PRE] if table[POST] else 0):
            for synapse in range(starts[j], starts[j + 1] if source[j] != 0 else 0):
                target[targets[synapse]] += weights[synapse] * source[j]
