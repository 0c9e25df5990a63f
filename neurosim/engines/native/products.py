"""Products of activity with a dense matrix, for few active units or for many stimuli at once.

For the first, a matrix lies input by input. For the second it is laid out once in panels of a few
outputs, as BLAS would do anew at every step. Whole panels are written, so results are padded.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.compiler.instructions import Pointer, like, prefetch
from neurosim.compiler.machine import VECTOR_BYTES
from neurosim.compiler.statements import compiled, each, unrolled
from neurosim.compiler.values import Type, local

# A panel is two vectors wide. With six stimuli, their sums just fit the registers.
PANEL_BYTES, TILE_ROWS = 2 * VECTOR_BYTES, 6


def padded(size: Any) -> Any:
    """Return the length of a row that holds so many values, in whole panels of either precision."""
    return (size + PANEL_BYTES // 4 - 1) & -(PANEL_BYTES // 4)


def aligned(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Return zeros that start on a cache line. A vector that lies across two is much slower."""
    size = int(np.prod(shape)) * dtype.itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded_rows(count: int, size: int, dtype: np.dtype[Any]) -> Array:
    return aligned((count, padded(size)), dtype)[:, :size]


def in_panels(weights: Array, dtype: np.dtype[Any]) -> Array:
    """Lay out (outputs, inputs) weights as (panels, inputs, outputs of a panel)."""
    (outputs, inputs), width = weights.shape, PANEL_BYTES // dtype.itemsize
    whole, rest = divmod(outputs, width)
    panels = aligned((whole + bool(rest), inputs, width), dtype)
    panels[:whole] = weights[: whole * width].reshape(whole, width, inputs).swapaxes(1, 2)
    panels[whole:, :, :rest] = weights[whole * width :].T
    return panels


def vectors(pointer: Pointer) -> Pointer:
    return Type(pointer.type.element, VECTOR_BYTES // pointer.type.itemsize).pointer(pointer)


@compiled
def sum_rows(
    matrix: Pointer,
    stride: int,
    indices: Pointer,
    values: Pointer,
    count: int,
    out: Pointer,
    size: int,
) -> None:
    """Sum some rows of a matrix, each times its value. Several at once spare trips to `out`."""
    for i in each(size):
        out[i] = 0
    done = 0
    for height in (8, 2, 1):
        while done + height <= count:
            terms = [
                (values[done + n], matrix + indices[done + n] * stride) for n in unrolled(height)
            ]
            for i in each(size):
                out[i] = sum((value * row[i] for value, row in terms), out[i])
            done += height


class Panels(NamedTuple):
    """What `in_panels` made."""

    start: Pointer
    inputs: int
    outputs: int

    @property
    def number(self) -> Any:
        width = PANEL_BYTES // self.start.type.itemsize
        return (self.outputs + width - 1) // width

    def at(self, panel: int) -> Pointer:
        return vectors(self.start) + 2 * panel * self.inputs


@compiled
def _tile(
    matrix: Panels,
    panels: list[int],
    sources: list[Pointer],
    targets: list[Pointer],
    upcoming: tuple[Pointer, int] | None,
) -> None:
    """Multiply a few sources with a few panels."""
    places = list(product(zip(sources, targets, strict=True), panels, (0, 1)))
    sums = local(matrix.at(0).type.target, len(places))
    for index in unrolled(len(places)):
        sums[index] = 0
    for j in range(matrix.inputs):
        if upcoming is not None:
            prefetch(upcoming[0] + j * upcoming[1])
        for index, ((source, _), panel, half) in enumerate(places):
            sums[index] += source[j] * matrix.at(panel)[2 * j + half]
    for index, ((_, target), panel, half) in enumerate(places):
        vectors(target)[2 * panel + half] = sums[index]


@compiled
def one_product(matrix: Panels, source: Pointer, target: Pointer) -> None:
    # Several panels at once keep the processor busy.
    done = 0
    for width in (4, 2, 1):
        while done + width <= matrix.number:
            _tile(matrix, [done + n for n in unrolled(width)], [source], [target], None)
            done += width


@compiled
def many_products(matrix: Panels, sources: Pointer, targets: Pointer, count: int) -> None:
    """Multiply the rows at some addresses, with one pass through the matrix."""
    real = matrix.start
    # While it has a panel, each tile fetches its share of the next.
    share = PANEL_BYTES // real.type.itemsize // ((count + TILE_ROWS - 1) // TILE_ROWS) + 1
    for panel in range(matrix.number):
        upcoming = like(real, matrix.at(panel + 1))
        done = 0
        for height in (TILE_ROWS, 4, 2):
            while done + height <= count + 1:
                # An odd row out is done twice.
                rows = [min(done + row, count - 1) for row in unrolled(height)]
                reading = [like(real, sources[row]) for row in rows]
                writing = [like(real, targets[row]) for row in rows]
                _tile(matrix, [panel], reading, writing, (upcoming, share))
                upcoming += share * matrix.inputs
                done += height
