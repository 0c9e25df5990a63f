"""Sending through a convolution on a line or a plane, in three stages that threads can share.

The first transforms strips of columns, two real ones as one complex one. The second transforms
across them, multiplies, and goes back. The third undoes the first. Between them the waves are
(channels, groups of vertical frequencies, columns), with a frequency in each lane.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operators import Convolution
from neurosim.compiler.instructions import (
    Pointer,
    address,
    call,
    integers,
    interleaved,
    like,
    real_type,
)
from neurosim.compiler.machine import VECTOR_BYTES, routine
from neurosim.compiler.statements import compiled
from neurosim.compiler.values import local
from neurosim.engines.native import sending
from neurosim.engines.native.fourier import LENGTH, ORDER, UNITS, Axis, Complex, extend, transform
from neurosim.engines.native.products import aligned, padded, vectors

STAGES = 3
# The fields of a table, which does the jobs from FIRST to STOP. From DOWN on they are addresses.
STAGE, FIRST, STOP, INPUTS, OUTPUTS, GROUPS, COLUMNS = range(sending.PRE, sending.PRE + 7)
DOWN, ACROSS, FORWARD, INVERSE, SPECTRUM, WAVES_IN, WAVES_OUT, LINE = range(
    COLUMNS + 1, COLUMNS + 9
)


def _transpose(source: Pointer, source_step: int, target: Pointer, target_step: int) -> None:
    lanes = source.type.lanes
    rows = [source[index * source_step] for index in range(lanes)]
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(rows, rows[lanes // 2 :], strict=False)
        rows = [row for pair in pairs for row in interleaved(*pair)]
    for index, row in enumerate(rows):
        target[index * target_step] = row


def _waves(real: Pointer, table: Pointer, field: int, channel: Any, group: Any) -> Pointer:
    start = vectors(like(real, table[field]))
    return start + (channel * table[GROUPS] + group) * 2 * table[COLUMNS]


@compiled
def _strip(grids: Pointer, row: int, job: int, table: Pointer, inverse: bool) -> None:
    """Take a strip of columns to their waves, or back."""
    down, width = integers(table[DOWN]), integers(table[ACROSS])[UNITS]
    flat, order, length = like(grids, table[LINE]), integers(down[ORDER]), down[LENGTH]
    line, lanes = vectors(flat), vectors(flat).type.lanes
    strips = (width + 2 * lanes - 1) // (2 * lanes)
    channels = table[OUTPUTS if inverse else INPUTS]
    channel, column = job // strips, job % strips * 2 * lanes
    plane = down[UNITS] * width
    grid = grids + row * padded(channels * plane) + channel * plane + column
    if not inverse:
        for y in range(down[UNITS]):
            if column + 2 * lanes <= width:
                Complex.at(vectors(grid + y * width), 0).put(line, y)
                continue
            for x in range(2 * lanes):
                flat[y * 2 * lanes + x] = grid[y * width + x] if column + x < width else 0
        extend(flat, down)
        call(table[FORWARD], flat, down)
    # For each frequency of a group, the left columns' value and the right ones'.
    block = local(line.type.target, 4 * lanes)
    for group in range(table[GROUPS]):
        field = WAVES_OUT if inverse else WAVES_IN
        waves = _waves(grids, table, field, row * channels + channel, group) + 2 * column
        for part in range(4 * inverse):
            _transpose(waves + part // 2 * 2 * lanes + part % 2, 2, block + part, 4)
        for lane in range(lanes):
            frequency = min(group * lanes + lane, length // 2)
            point, mirror = order[frequency], order[length - frequency if frequency else 0]
            if inverse:
                left, right = (Complex.at(block, 2 * lane + side) for side in (0, 1))
                (left - right.times_i()).conjugate().put(line, mirror)
                (left + right.times_i()).put(line, point)
            else:
                own, other = Complex.at(line, point), Complex.at(line, mirror).conjugate()
                (own + other).put(block, 2 * lane)
                (own - other).times_i(-1).put(block, 2 * lane + 1)
        for part in range(0 if inverse else 4):
            _transpose(block + part, 4, waves + part // 2 * 2 * lanes + part % 2, 2)
    if inverse:
        call(table[INVERSE], flat, down)
        for y in range(down[UNITS]):
            if column + 2 * lanes <= width:
                Complex.at(line, y).put(vectors(grid + y * width), 0)
                continue
            for x in range(width - column):
                grid[y * width + x] = flat[y * 2 * lanes + x]


@compiled
def _multiply(real: Pointer, row: int, group: int, table: Pointer) -> None:
    across, inputs, outputs = integers(table[ACROSS]), table[INPUTS], table[OUTPUTS]
    for channel in range(inputs):
        line = like(real, _waves(real, table, WAVES_IN, row * inputs + channel, group))
        extend(line, across)
        call(table[FORWARD], line, across)
    for output in range(outputs):
        target = _waves(real, table, WAVES_OUT, row * outputs + output, group)
        for channel in range(inputs):
            source = _waves(real, table, WAVES_IN, row * inputs + channel, group)
            gains = _waves(real, table, SPECTRUM, output * inputs + channel, group)
            for point in range(across[LENGTH]):
                product = Complex.at(source, point) * Complex.at(gains, point)
                if channel:
                    (Complex.at(target, point) + product).put(target, point)
                else:
                    product.put(target, point)
        call(table[INVERSE], target, across)


@compiled
def send(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    for k in range(count):
        for job in range(table[FIRST], table[STOP]):
            if table[STAGE] == 0:
                _strip(activity, rows[k], job, table, False)
            elif table[STAGE] == 1:
                _multiply(out, rows[k], job, table)
            else:
                _strip(out, rows[k], job, table, True)


class Spectrum:
    """A convolution's kernel as `send` reads it. A line is a plane with one row."""

    def __init__(self, operator: Convolution, dtype: np.dtype[Any]) -> None:
        self.dtype, self.lanes = dtype, VECTOR_BYTES // dtype.itemsize
        self.outputs, self.inputs, *offsets = operator.kernel.shape
        sides = [(1, 1, True), *zip(operator.grid, offsets, operator.wrap, strict=True)][-2:]
        self.axes = down, across = [Axis(n, size // 2, wraps, dtype) for n, size, wraps in sides]
        self.strips = -(-operator.grid[-1] // (2 * self.lanes))
        self.groups = down.length // 2 // self.lanes + 1
        self.columns = max(across.length, self.strips * 2 * self.lanes)
        self.gains = self._room(self.outputs, self.inputs)
        frequencies = np.minimum(np.arange(self.groups * self.lanes), down.length // 2)
        ring = operator.on_ring([down.length, across.length][-len(offsets) :])
        for pair in np.ndindex(ring.shape[:2]):
            # The transforms are unscaled, and parting the two real columns doubles them.
            gains = np.fft.fft2(np.atleast_2d(ring[pair]).astype(float), norm="forward") / 2
            gains = gains[frequencies].reshape(self.groups, self.lanes, -1).swapaxes(1, 2)
            self.gains[pair][:, across.order] = np.stack([gains.real, gains.imag], axis=2)

    def _room(self, *leading: int) -> Array:
        return aligned((*leading, self.groups, self.columns, 2, self.lanes), self.dtype)

    def tables(self, rows: int, parts: int) -> tuple[Array, list[Array]]:
        """Return a table for each stage and part, and the arrays that those point to."""
        down, across = self.axes
        waves = self._room(rows, self.inputs)
        results = waves if self.inputs == self.outputs == 1 else self._room(rows, self.outputs)
        lines = aligned((parts, down.length, 2, self.lanes), self.dtype)
        radices = tuple(sorted({*down.radices, *across.radices}))
        reals = real_type(self.dtype).pointer
        ways = [routine(transform, reals, integers, radices, x).address for x in (False, True)]
        shared = [self.inputs, self.outputs, self.groups, self.columns]
        shared += [address(down.plan), address(across.plan), *ways]
        shared += map(address, (self.gains, waves, results))
        tables = np.zeros((STAGES, parts, sending.TABLE_FIELDS), np.int64)
        jobs = self.inputs * self.strips, self.groups, self.outputs * self.strips
        for stage, part in np.ndindex(STAGES, parts):
            share = [jobs[stage] * (part + x) // parts for x in (0, 1)]
            tables[stage, part, STAGE : LINE + 1] = stage, *share, *shared, address(lines[part])
        return tables.reshape(STAGES * parts, -1), [waves, results, lines]
