"""Laying out a connection's weights, and each worker's scratch space, for the sending routines."""

from __future__ import annotations

import copy
import ctypes
import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeGuard

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operators import (
    Convolution,
    LowRank,
    OneToOne,
    Operator,
    Plastic,
    Sparse,
)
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


@dataclass(frozen=True)
class Channel:
    """One worker's tables for a connection, one for each part, and the arrays they point to."""

    tables: Array
    arrays: list[dict[int, Array]]


def _is_transformed(operator: Operator) -> TypeGuard[Convolution]:
    return isinstance(operator, Convolution) and math.prod(operator.shape) > SMALL_MATRIX


def needs_callback(operator: Operator) -> bool:
    return _is_transformed(operator) and len(operator.grid) > 2


def stages_of(operator: Operator) -> int:
    """Return how many calls one send takes. A team meets between them."""
    return convolving.STAGES if _is_transformed(operator) and not needs_callback(operator) else 1


def work_of(operator: Operator) -> int:
    """Return about how many multiplications it takes to send all units' activity."""
    if isinstance(operator, Convolution):
        return 20 * sum(operator.shape) if _is_transformed(operator) else math.prod(operator.shape)
    return sum(array.size for array in operator.numbers().values())


class _Callback:
    """Sends through an operator's own `apply`, for convolutions in three or more dimensions."""

    def __init__(self, operator: Operator, dtype: np.dtype[Any]) -> None:
        self.operator, self.dtype = operator.astype(dtype), dtype
        self.threads = 1
        self.failure: BaseException | None = None
        self.pointer = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * 5)(self.send)
        self.address = ctypes.cast(self.pointer, ctypes.c_void_p).value

    def send(self, activity: int, out: int, rows: int, count: int, table: int) -> None:
        def row(start: int, index: int, size: int) -> Array:
            length = size * self.dtype.itemsize
            memory = (ctypes.c_char * length).from_address(
                start + index * padded(size) * self.dtype.itemsize
            )
            return np.frombuffer(memoryview(memory), self.dtype)

        from scipy.fft import set_workers

        post, pre = self.operator.shape
        try:
            with np.errstate(all="ignore"), set_workers(self.threads):
                for index in (ctypes.c_int64 * count).from_address(rows):
                    row(out, index, post)[:] = self.operator.apply(row(activity, index, pre)[None])
        except BaseException as error:
            # Nothing can be raised through compiled code, so the worker raises it afterwards.
            self.failure = error


def _laid_out(operator: Operator, own: slice, dtype: np.dtype[Any], learning: bool) -> list[Array]:
    """Return the arrays that a routine reads for some targets. Those that can learn are views."""
    if isinstance(operator, LowRank):
        right = np.ascontiguousarray(operator.right, dtype)
        return [in_panels(right.T, dtype), in_panels(operator.left[own], dtype), right]
    if isinstance(operator, Sparse):
        return [operator.values, operator.sources, operator.starts[own.start :]]
    if isinstance(operator, OneToOne):
        return [operator.values[own]]
    return [operator.rows(own) if learning else in_panels(operator.rows(own), dtype)]


class Weights:
    """A connection's weights as its routine reads them, in parts, shared by all workers."""

    def __init__(
        self, operator: Operator, dtype: np.dtype[Any], learning: bool, parts: int
    ) -> None:
        if isinstance(operator, Plastic) and learning:
            values = aligned(operator.values.shape, dtype)
            values[...] = operator.values
            operator = replace(operator, values=values)
        elif isinstance(operator, Sparse | OneToOne):
            operator = replace(operator, values=np.ascontiguousarray(operator.values, dtype))
        self.operator, self.dtype, self.shape = operator, dtype, operator.shape
        self.rank = operator.left.shape[1] if isinstance(operator, LowRank) else 0
        self.callback = _Callback(operator, dtype) if needs_callback(operator) else None
        fixed = sending.send_few if math.prod(self.shape) < FEW_WEIGHTS else sending.send_dense
        self.function = {
            LowRank: sending.send_low_rank,
            OneToOne: sending.send_one_to_one,
            Sparse: synapses.send_sparse,
        }.get(type(operator), sending.send_by_target if learning else fixed)
        self.line: str | None = None
        self.spectrum = None
        if _is_transformed(operator) and not self.callback:
            self.spectrum, self.function = convolving.Spectrum(operator, dtype), convolving.send
        # Learning weights are divided as the kernel does, so a thread finds them in its own cache.
        ends = [self.shape[0] * part // parts for part in range(parts + 1)]
        self.ends = ends if learning else [min(padded(end), self.shape[0]) for end in ends]
        self.parts = [
            [] if _is_transformed(operator) else _laid_out(operator, slice(*ends), dtype, learning)
            for ends in pairwise(self.ends)
        ]

    def behind(self, line: str) -> None:
        """Take note that the activity comes out of a delay's line."""
        sparse = self.operator if isinstance(self.operator, Sparse) else None
        # With few inputs each, comparing and copying the units would cost more than it saves.
        if sparse and sparse.values.size >= 8 * max(self.shape):
            self.function, self.line = synapses.send_delayed, line

    def backwards(self) -> Weights:
        """Return the transpose of weights that are learning, on the same arrays."""
        twin = copy.copy(self)
        if not isinstance(self.operator, OneToOne):
            sparse = isinstance(self.operator, Sparse)
            twin.function = synapses.send_sparse_back if sparse else sending.send_learning_back
            twin.shape = self.shape[1], self.shape[0]
            # The first part starts where the whole does, and does it all.
            twin.ends = [0] + [self.shape[1]] * len(self.parts)
        return twin

    @property
    def routine(self) -> int:
        reals = real_type(self.dtype).pointer
        sender = self.callback or routine(self.function, reals, reals, integers, WHOLE, integers)
        return int(sender.address or 0)

    def learned(self) -> Plastic:
        assert isinstance(self.operator, Plastic)
        return self.operator

    def channel(self, rows: int, workers: int, sends: int) -> Channel:
        """Make room for a worker with `rows` rows, which will send up to `sends` times."""
        if self.spectrum:
            tables, room = self.spectrum.tables(rows, len(self.parts))
            return Channel(tables, [dict(enumerate(room))])
        (stride, pre), rank, dtype = self.shape, self.rank, self.dtype
        channel = Channel(np.zeros((len(self.parts), sending.TABLE_FIELDS), np.int64), [])
        for table, own, (start, stop) in zip(
            channel.tables, self.parts, pairwise(self.ends), strict=True
        ):
            post, widest = stop - start, max(pre, rank) + 1
            table[[sending.PRE, sending.POST, sending.RANK]] = pre, post, rank
            table[[sending.START, sending.STRIDE]] = start, padded(stride)
            arrays = dict(zip([sending.FIRST, sending.SECOND, sending.THIRD], own, strict=False))
            if own and not isinstance(self.operator, Sparse | OneToOne):
                arrays |= {
                    sending.INDICES: np.empty(widest, np.int64),
                    sending.VALUES: np.empty(widest, dtype),
                    sending.SOURCES: np.empty(rows + rank + TILE_ROWS, np.int64),
                    sending.TARGETS: np.empty(rows + rank + TILE_ROWS, np.int64),
                }
            if isinstance(self.operator, Sparse):
                lanes = VECTOR_BYTES // dtype.itemsize
                arrays[synapses.SOURCE_LANES] = aligned((pre, lanes), dtype)
                arrays[synapses.TARGET_LANES] = aligned((post, lanes), dtype)
            if rank:
                capacity = min(pre, COLUMN_BYTES // (workers * stride * dtype.itemsize))
                # Beyond the limit the factors are faster, and sooner so in a batch.
                limit = rank // 2 if rows >= 3 * TILE_ROWS else rank
                table[sending.COLUMN_LIMIT] = min(limit, capacity // 2)
                table[sending.COLUMN_CAPACITY] = capacity
                table[sending.COLUMN_CREDIT] = min(sends // 4, capacity)
                arrays |= {
                    sending.MIDDLE: padded_rows(rows, rank, dtype),
                    sending.FACTORED: np.empty(rows, np.int64),
                    sending.COLUMNS: padded_rows(capacity, post, dtype),
                    sending.COLUMN_OF: np.full(pre, -1, np.int64),
                }
            for field, array in arrays.items():
                table[field] = address(array)
            channel.arrays.append(arrays)
        return channel
