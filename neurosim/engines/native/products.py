"""Products of activity with a dense matrix, for few active units or for many stimuli at once.

The matrix is laid out once, in panels of a few outputs, where BLAS would do that at every step.
A product writes whole panels, so each row of a result is padded.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.compiler.instructions import Pointer, like, prefetch
from neurosim.compiler.machine import VECTOR_BYTES
from neurosim.compiler.statements import compiled, unrolled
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


class Matrix(NamedTuple):
    start: Pointer
    inputs: int
    panels: int
    # In vectors: from one input to the next, and from one panel to the next.
    input_step: int
    panel_step: int

    @classmethod
    def at(cls, start: Pointer, inputs: int, outputs: int, by_input: bool = False) -> Matrix:
        """View what `in_panels` made or, `by_input`, what `padded_rows` did."""
        width = PANEL_BYTES // start.type.itemsize
        steps = (2 * padded(outputs) // width, 2) if by_input else (2, 2 * inputs)
        return cls(vectors(start), inputs, (outputs + width - 1) // width, *steps)


@compiled
def _tile(
    matrix: Matrix,
    panel: int,
    panels: int,
    sources: list[Pointer],
    targets: list[Pointer],
    terms: int,
    indices: Pointer | None,
    upcoming: tuple[Pointer, int] | None,
) -> None:
    """Multiply a constant number of sources with a constant number of panels."""
    places = [
        (row, p, half)
        for row in unrolled(len(sources))
        for p in unrolled(panels)
        for half in (0, 1)
    ]
    sums = local(matrix.start.type.target, len(places))
    for index in unrolled(len(places)):
        sums[index] = 0
    first = matrix.start + panel * matrix.panel_step
    for k in range(terms):
        weights = first + (k if indices is None else indices[k]) * matrix.input_step
        if upcoming is not None:
            prefetch(upcoming[0] + k * upcoming[1])
        for index, (row, p, half) in enumerate(places):
            sums[index] += sources[row][k] * weights[p * matrix.panel_step + half]
    for index, (row, p, half) in enumerate(places):
        vectors(targets[row])[2 * (panel + p) + half] = sums[index]


@compiled
def one_product(
    matrix: Matrix, source: Pointer, target: Pointer, terms: int, indices: Pointer | None
) -> None:
    """With `indices`, the source holds only the values of those inputs."""
    # Several panels at once keep the processor busy.
    panel = 0
    for panels in (4, 2, 1):
        while panel + panels <= matrix.panels:
            _tile(matrix, panel, panels, [source], [target], terms, indices, None)
            panel += panels


@compiled
def many_products(
    matrix: Matrix, real: Pointer, sources: Pointer, targets: Pointer, count: int
) -> None:
    """Multiply the rows at some addresses, with one pass through the matrix."""
    # While it has a panel, each tile fetches its share of the next.
    share = PANEL_BYTES // real.type.itemsize // ((count + TILE_ROWS - 1) // TILE_ROWS) + 1
    for panel in range(matrix.panels):
        upcoming = like(real, matrix.start + (panel + 1) * matrix.panel_step)
        done = 0
        for height in (TILE_ROWS, 4, 2):
            while done + height <= count + 1:
                # An odd row out is done twice.
                rows = [min(done + row, count - 1) for row in unrolled(height)]
                reading = [like(real, sources[row]) for row in rows]
                writing = [like(real, targets[row]) for row in rows]
                _tile(matrix, panel, 1, reading, writing, matrix.inputs, None, (upcoming, share))
                upcoming += share * matrix.inputs
                done += height
