"""Sending through a convolution on a line or a plane, in three stages that threads can share.

The first transforms strips of rows, two real ones as one complex one. The second transforms down
the columns, multiplies, and goes back. The third undoes the first. Between them the waves are
(channels, groups of horizontal frequencies, rows), with a frequency in each lane.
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
STAGE, FIRST, STOP, INPUTS, OUTPUTS, GROUPS, HEIGHT = range(sending.PRE, sending.PRE + 7)
DOWN, ACROSS, FORWARD, INVERSE, SPECTRUM, WAVES_IN, WAVES_OUT, LINE = range(HEIGHT + 1, HEIGHT + 9)


def _transpose(sources: list[Pointer], targets: list[Pointer]) -> None:
    rows = [vectors(source)[0] for source in sources]
    for _ in range(len(rows).bit_length() - 1):
        pairs = zip(rows, rows[len(rows) // 2 :], strict=False)
        rows = [row for pair in pairs for row in interleaved(*pair)]
    for target, row in zip(targets, rows, strict=True):
        vectors(target)[0] = row


def _exchange(near: Pointer, near_step: Any, far: Pointer, far_step: Any, inverse: bool) -> None:
    """Transpose a square of vectors from near to far, or back."""
    lanes = range(vectors(near).type.lanes)
    ends = [near + n * near_step for n in lanes], [far + n * far_step for n in lanes]
    _transpose(*(ends[::-1] if inverse else ends))


def _waves(real: Pointer, table: Pointer, field: int, channel: Any, group: Any) -> Pointer:
    start = vectors(like(real, table[field]))
    return start + (channel * table[GROUPS] + group) * 2 * table[HEIGHT]


@compiled
def _move_rows(grid: Pointer, rows: int, width: int, flat: Pointer, inverse: bool) -> None:
    """Put each of a strip's rows in a lane of a line, or take them out."""
    lanes = vectors(flat).type.lanes
    whole = width - width % lanes if rows >= 2 * lanes else 0
    for x in range(0, whole, lanes):
        for half in (0, lanes):
            _exchange(
                grid + half * width + x, width, flat + 2 * lanes * x + half, 2 * lanes, inverse
            )
    for x in range(whole, width):
        for y in range(min(rows, 2 * lanes) if inverse else 2 * lanes):
            if inverse:
                grid[y * width + x] = flat[2 * lanes * x + y]
            else:
                flat[2 * lanes * x + y] = grid[y * width + x] if y < rows else 0


@compiled
def _strip(grids: Pointer, row: int, job: int, table: Pointer, inverse: bool) -> None:
    """Take a strip of rows to their waves, or back."""
    across, height = integers(table[ACROSS]), integers(table[DOWN])[UNITS]
    flat, order, length = like(grids, table[LINE]), integers(across[ORDER]), across[LENGTH]
    line, lanes, width = vectors(flat), vectors(flat).type.lanes, across[UNITS]
    strips, channels = (
        (height + 2 * lanes - 1) // (2 * lanes),
        table[OUTPUTS if inverse else INPUTS],
    )
    channel, top = job // strips, job % strips * 2 * lanes
    grid = grids + row * padded(channels * height * width) + (channel * height + top) * width
    if not inverse:
        _move_rows(grid, height - top, width, flat, inverse)
        extend(flat, across)
        call(table[FORWARD], flat, across)
    # For each frequency of a group, the upper rows' value and the lower ones'.
    block = local(line.type.target, 4 * lanes)
    for group in range(table[GROUPS]):
        field = WAVES_OUT if inverse else WAVES_IN
        waves = _waves(grids, table, field, row * channels + channel, group) + 2 * top
        for part in range(4 * inverse):
            _exchange(block + part, 4, waves + part // 2 * 2 * lanes + part % 2, 2, inverse)
        for lane in range(lanes):
            frequency = min(group * lanes + lane, length // 2)
            point, mirror = order[frequency], order[length - frequency if frequency else 0]
            if inverse:
                upper, lower = (Complex.at(block, 2 * lane + side) for side in (0, 1))
                (upper - lower.times_i()).conjugate().put(line, mirror)
                (upper + lower.times_i()).put(line, point)
            else:
                own, other = Complex.at(line, point), Complex.at(line, mirror).conjugate()
                (own + other).put(block, 2 * lane)
                (own - other).times_i(-1).put(block, 2 * lane + 1)
        for part in range(0 if inverse else 4):
            _exchange(block + part, 4, waves + part // 2 * 2 * lanes + part % 2, 2, inverse)
    if inverse:
        call(table[INVERSE], flat, across)
        _move_rows(grid, height - top, width, flat, inverse)


@compiled
def _multiply(real: Pointer, row: int, group: int, table: Pointer) -> None:
    down, inputs, outputs = integers(table[DOWN]), table[INPUTS], table[OUTPUTS]
    for channel in range(inputs):
        line = like(real, _waves(real, table, WAVES_IN, row * inputs + channel, group))
        extend(line, down)
        call(table[FORWARD], line, down)
    for output in range(outputs):
        target = _waves(real, table, WAVES_OUT, row * outputs + output, group)
        for channel in range(inputs):
            source = _waves(real, table, WAVES_IN, row * inputs + channel, group)
            gains = _waves(real, table, SPECTRUM, output * inputs + channel, group)
            for point in range(down[LENGTH]):
                product = Complex.at(source, point) * Complex.at(gains, point)
                if channel:
                    (Complex.at(target, point) + product).put(target, point)
                else:
                    product.put(target, point)
        call(table[INVERSE], target, down)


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
    """A convolution's kernel as `send` reads it. A line is a plane with one column."""

    def __init__(self, operator: Convolution, dtype: np.dtype[Any]) -> None:
        self.dtype, self.lanes = dtype, VECTOR_BYTES // dtype.itemsize
        self.outputs, self.inputs, *offsets = operator.kernel.shape
        sides = [*zip(operator.grid, offsets, operator.wrap, strict=True), (1, 1, True)][:2]
        self.axes = down, across = [Axis(n, size // 2, wraps, dtype) for n, size, wraps in sides]
        self.strips = -(-operator.grid[0] // (2 * self.lanes))
        self.groups = across.length // 2 // self.lanes + 1
        self.height = max(down.length, self.strips * 2 * self.lanes)
        self.gains = self._room(self.outputs, self.inputs)
        frequencies = np.minimum(np.arange(self.groups * self.lanes), across.length // 2)
        ring = operator.on_ring([down.length, across.length][: len(offsets)])
        for pair in np.ndindex(ring.shape[:2]):
            # The transforms are unscaled, and parting the two real rows doubles them.
            gains = np.fft.fft2(np.atleast_2d(ring[pair].T).astype(float), norm="forward") / 2
            gains = gains[frequencies].reshape(self.groups, self.lanes, -1).swapaxes(1, 2)
            self.gains[pair][:, down.order] = np.stack([gains.real, gains.imag], axis=2)

    def _room(self, *leading: int) -> Array:
        return aligned((*leading, self.groups, self.height, 2, self.lanes), self.dtype)

    def tables(self, rows: int, parts: int) -> tuple[Array, list[Array]]:
        """Return a table for each stage and part, and the arrays that those point to."""
        down, across = self.axes
        waves = self._room(rows, self.inputs)
        results = waves if self.inputs == self.outputs == 1 else self._room(rows, self.outputs)
        lines = aligned((parts, across.length, 2, self.lanes), self.dtype)
        radices = tuple(sorted({*down.radices, *across.radices}))
        reals = real_type(self.dtype).pointer
        ways = [routine(transform, reals, integers, radices, x).address for x in (False, True)]
        shared = [self.inputs, self.outputs, self.groups, self.height]
        shared += [address(down.plan), address(across.plan), *ways]
        shared += map(address, (self.gains, waves, results))
        tables = np.zeros((STAGES, parts, sending.TABLE_FIELDS), np.int64)
        jobs = self.inputs * self.strips, self.groups, self.outputs * self.strips
        for stage, part in np.ndindex(STAGES, parts):
            share = [jobs[stage] * (part + x) // parts for x in (0, 1)]
            tables[stage, part, STAGE : LINE + 1] = stage, *share, *shared, address(lines[part])
        return tables.reshape(STAGES * parts, -1), [waves, results, lines]
