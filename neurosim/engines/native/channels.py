"""Laying out each form of weights, and each worker's scratch space, for the routine that sends."""

from __future__ import annotations

import ctypes
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operators import Convolution, LowRank, OneToOne, Operator, Plastic, Sparse
from neurosim.compiler.instructions import address, integers, real_type
from neurosim.compiler.machine import VECTOR_BYTES, routine
from neurosim.compiler.values import WHOLE
from neurosim.engines.native import convolving, sending, synapses
from neurosim.engines.native.products import TILE_ROWS, aligned, in_panels, padded, padded_rows

# For the columns of each low-rank connection, over all workers. Only those in use take memory.
COLUMN_BYTES = 256 << 20
# A convolution with no more weights than this is quicker as a matrix.
SMALL_MATRIX = 300_000
# Dense weights that are fewer than this take one path, whatever the activity.
FEW_WEIGHTS = 1000


class Use(NamedTuple):
    """How a worker will use a connection."""

    rows: int
    workers: int
    sends: int
    # Its variables, each (rows, units), and its cursors.
    arrays: dict[str, Array]
    cursors: Array


@dataclass(frozen=True)
class Channel:
    """One worker's tables for a connection, one for each part, and the arrays they point to."""

    tables: Array
    arrays: list[Any]


def _copied(matrix: Array, dtype: np.dtype[Any]) -> Array:
    rows = padded_rows(len(matrix), matrix.shape[1], dtype)
    # In blocks, which stay in the cache if the matrix is a transpose.
    for start in range(0, matrix.shape[1], 128):
        rows[:, start : start + 128] = matrix[:, start : start + 128]
    return rows


class Weights:
    """A connection's weights, shared by all workers. Each part is for some of the targets."""

    function: Callable[..., None]

    def __init__(self, operator: Any, dtype: np.dtype[Any], parts: int) -> None:
        self.operator, self.dtype, (post, _) = operator, dtype, operator.shape
        # At whole panels, since a product writes those.
        ends = [min(padded(post * part // parts), post) for part in range(parts + 1)]
        self.parts = [slice(*pair) for pair in pairwise(ends)]
        self.by_input: list[Array] = []
        self._panels: list[Array] = []
        self._lock = threading.Lock()
        self.lay_out()

    def lay_out(self) -> None:
        self.values = np.ascontiguousarray(self.operator.values, self.dtype)

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        """Return what a part's table holds, besides its shape."""
        raise NotImplementedError

    def prepare_batches(self, channel: Channel) -> None:
        """Get ready to send several rows at once. Only then are panels worth their memory."""
        with self._lock:
            self._panels = self._panels or [in_panels(x.T, self.dtype) for x in self.by_input]
        if self._panels:
            channel.tables[:, sending.SECOND] = [address(panels) for panels in self._panels]

    @property
    def shape(self) -> tuple[int, int]:
        return tuple(self.operator.shape)

    @property
    def routine(self) -> int:
        reals = real_type(self.dtype).pointer
        return routine(self.function, reals, reals, integers, WHOLE, integers).address

    def channel(self, use: Use) -> Channel:
        channel = Channel(np.zeros((len(self.parts), sending.TABLE_FIELDS), np.int64), [])
        for part, (table, own) in enumerate(zip(channel.tables, self.parts, strict=True)):
            table[[sending.PRE, sending.POST]] = self.shape[1], own.stop - own.start
            table[[sending.START, sending.STRIDE]] = own.start, padded(self.shape[0])
            channel.arrays.append(fields := self.fields(part, use))
            for field, value in fields.items():
                table[field] = value if isinstance(value, int) else address(value)
        return channel

    def _lists(self, addresses: int) -> dict[int, Array | int]:
        """Return room to list the active units, and the rows of a batch."""
        return {
            sending.INDICES: np.empty(self.shape[1] + 1, np.int64),
            sending.VALUES: np.empty(self.shape[1] + 1, self.dtype),
            sending.SOURCES: np.empty(addresses, np.int64),
            sending.TARGETS: np.empty(addresses, np.int64),
        }


class _Few(Weights):
    function = staticmethod(sending.send_few)

    def lay_out(self) -> None:
        self.panels = [in_panels(self.operator.rows(own), self.dtype) for own in self.parts]

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return {sending.FIRST: self.panels[part]}


class _Dense(Weights):
    function = staticmethod(sending.send_dense)

    def lay_out(self) -> None:
        self.by_input = [_copied(self.operator.rows(own).T, self.dtype) for own in self.parts]

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return {sending.FIRST: self.by_input[part]} | self._lists(use.rows)


class _LowRank(Weights):
    function = staticmethod(sending.send_low_rank)

    def lay_out(self) -> None:
        self.by_input = [_copied(self.operator.right, self.dtype)]
        self.left = [in_panels(self.operator.left[own], self.dtype) for own in self.parts]

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        (post, pre), rank, own = self.shape, self.operator.right.shape[1], self.parts[part]
        capacity = min(pre, COLUMN_BYTES // (use.workers * post * self.dtype.itemsize))
        # Beyond the limit the factors are faster, and sooner so in a batch.
        limit = rank // 2 if use.rows >= 3 * TILE_ROWS else rank
        return self._lists(use.rows + rank + TILE_ROWS) | {
            sending.RANK: rank,
            sending.COLUMN_LIMIT: min(limit, capacity // 2),
            sending.COLUMN_CAPACITY: capacity,
            sending.COLUMN_CREDIT: min(use.sends // 4, capacity),
            sending.FIRST: self.by_input[0],
            sending.THIRD: self.left[part],
            sending.MIDDLE: padded_rows(use.rows, rank, self.dtype),
            sending.FACTORED: np.empty(use.rows, np.int64),
            sending.COLUMNS: padded_rows(capacity, own.stop - own.start, self.dtype),
            sending.COLUMN_OF: np.full(pre, -1, np.int64),
        }


class _OneToOne(Weights):
    function = staticmethod(sending.send_one_to_one)

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return {sending.FIRST: self.values[self.parts[part].start :]}


class _Sparse(Weights):
    function = staticmethod(synapses.send_sparse)

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        own, lanes = self.parts[part], VECTOR_BYTES // self.dtype.itemsize
        return {
            sending.FIRST: self.values,
            sending.SECOND: self.operator.sources,
            sending.THIRD: self.operator.starts[own.start :],
            synapses.SOURCE_LANES: aligned((self.shape[1], lanes), self.dtype),
            synapses.TARGET_LANES: aligned((own.stop - own.start, lanes), self.dtype),
        }


class _Delayed(_Sparse):
    function = staticmethod(synapses.send_delayed)
    line: str

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return super().fields(part, use) | {
            synapses.LINE: use.arrays[self.line],
            synapses.LINE_LENGTH: use.arrays[self.line].shape[1] // self.shape[1],
            synapses.CURSORS: use.cursors,
        }


class _ByTarget(Weights):
    """Dense weights that are learning."""

    function = staticmethod(sending.send_by_target)

    def lay_out(self) -> None:
        # Divided as the kernel divides a rule's loop, so a thread finds them in its own cache.
        ends = [self.shape[0] * part // len(self.parts) for part in range(len(self.parts) + 1)]
        self.parts = [slice(*pair) for pair in pairwise(ends)]

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return {sending.FIRST: self.operator.values[self.parts[part].start :]}


class _Backwards(Weights):
    """The transpose of weights that are learning, on the same arrays. The first part does all."""

    def lay_out(self) -> None:
        self.sparse = isinstance(self.operator, Sparse)
        self.function = synapses.send_sparse_back if self.sparse else sending.send_learning_back
        self.parts = [slice(0, self.shape[0] * (part == 0)) for part in range(len(self.parts))]

    @property
    def shape(self) -> tuple[int, int]:
        return self.operator.shape[1], self.operator.shape[0]

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        found = self._lists(0) | {sending.FIRST: self.operator.values}
        if self.sparse:
            found |= {sending.SECOND: self.operator.sources, sending.THIRD: self.operator.starts}
        return found


class _Transformed(Weights):
    function = staticmethod(convolving.send)

    def lay_out(self) -> None:
        self.spectrum = convolving.Spectrum(self.operator, self.dtype)

    def channel(self, use: Use) -> Channel:
        return Channel(*self.spectrum.tables(use.rows, len(self.parts)))


class Callback(Weights):
    """Sends through an operator's own `apply`, for convolutions in three or more dimensions."""

    def lay_out(self) -> None:
        self.operator, self.threads = self.operator.astype(self.dtype), 1
        self.failure: BaseException | None = None
        self.pointer = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * 5)(self._send)

    def fields(self, part: int, use: Use) -> dict[int, Array | int]:
        return {}

    @property
    def routine(self) -> int:
        return ctypes.cast(self.pointer, ctypes.c_void_p).value or 0

    def _send(self, activity: int, out: int, rows: int, count: int, table: int) -> None:
        def row(start: int, index: int, size: int) -> Array:
            length = padded(size) * self.dtype.itemsize
            memory = (ctypes.c_char * length).from_address(start + index * length)
            return np.frombuffer(memoryview(memory), self.dtype, size)

        from scipy.fft import set_workers

        post, pre = self.shape
        try:
            with np.errstate(all="ignore"), set_workers(self.threads):
                for index in (ctypes.c_int64 * count).from_address(rows):
                    row(out, index, post)[:] = self.operator.apply(row(activity, index, pre)[None])
        except BaseException as error:
            # Nothing can be raised through compiled code, so the worker raises it afterwards.
            self.failure = error


def form_of(operator: Operator) -> type[Weights]:
    """Return the form for weights that do not learn."""
    size = math.prod(operator.shape)
    if isinstance(operator, Convolution) and size > SMALL_MATRIX:
        return Callback if len(operator.grid) > 2 else _Transformed
    forms: dict[type, type[Weights]] = {LowRank: _LowRank, OneToOne: _OneToOne, Sparse: _Sparse}
    return forms.get(type(operator), _Few if size < FEW_WEIGHTS else _Dense)


def stages_of(operator: Operator) -> int:
    """Return how many calls one send takes. A team meets between them."""
    return convolving.STAGES if form_of(operator) is _Transformed else 1


def work_of(operator: Operator) -> int:
    """Return about how many multiplications it takes to send all units' activity."""
    if not isinstance(operator, Convolution):
        return sum(array.size for array in operator.numbers().values())
    return min(20 * sum(operator.shape), math.prod(operator.shape))


def own_copy(operator: Plastic, dtype: np.dtype[Any]) -> Plastic:
    """Return weights for a rule to change."""
    values = aligned(operator.values.shape, dtype)
    values[...] = operator.values
    return replace(operator, values=values)


def fixed(operator: Operator, line: str | None, dtype: np.dtype[Any], parts: int) -> Weights:
    """`line` holds the activity that is yet to come, if it is delayed."""
    # With few inputs each, comparing and copying the units would cost more than it saves.
    if line and isinstance(operator, Sparse) and operator.values.size >= 8 * max(operator.shape):
        weights = _Delayed(operator, dtype, parts)
        weights.line = line
        return weights
    return form_of(operator)(operator, dtype, parts)


def learning(operator: Plastic, transposed: bool, parts: int) -> Weights:
    form = form_of(operator)
    if form is not _OneToOne:
        form = _Backwards if transposed else form if form is _Sparse else _ByTarget
    return form(operator, operator.values.dtype, parts)
