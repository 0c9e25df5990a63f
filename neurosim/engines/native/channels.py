"""Laying out a connection's weights, and each worker's scratch space, for the sending routines."""

from __future__ import annotations

import copy
import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from neurosim.arrays import Array
from neurosim.circuit.operators import Convolution, Dense, LowRank, OneToOne, Operator, Sparse
from neurosim.engines.native import sending
from neurosim.engines.native.intrinsics import address, routine

# For the columns of each low-rank connection, over all workers. Only those in use take memory.
COLUMN_BYTES = 256 << 20
# A convolution with no more weights than this is quicker as a matrix.
SMALL_MATRIX = 300_000


@cache
def _sender(function: Callable[..., None], dtype: np.dtype[Any]) -> Any:
    reals, indices = types.CPointer(from_dtype(dtype)), types.CPointer(types.int64)
    return routine(function, reals, reals, indices, types.int64, indices)


@dataclass(frozen=True)
class Channel:
    """One worker's table for a connection. It holds the arrays that the table points to."""

    table: Array
    arrays: dict[int, Array]


class _Callback:
    """Sends through an operator's own `apply`, for forms that no compiled routine has."""

    def __init__(self, operator: Operator, dtype: np.dtype[Any]) -> None:
        self.operator, self.dtype = operator.astype(dtype), dtype
        self.failure: BaseException | None = None
        self.pointer = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * 5)(self.send)
        self.address = ctypes.cast(self.pointer, ctypes.c_void_p).value

    def send(self, activity: int, out: int, rows: int, count: int, table: int) -> None:
        def row(start: int, index: int, size: int) -> Array:
            length = size * self.dtype.itemsize
            memory = (ctypes.c_char * length).from_address(start + index * length)
            return np.frombuffer(memoryview(memory), self.dtype)

        post, pre = self.operator.shape
        try:
            with np.errstate(all="ignore"):
                for index in (ctypes.c_int64 * count).from_address(rows):
                    row(out, index, post)[:] = self.operator.apply(row(activity, index, pre)[None])
        except BaseException as error:
            # Nothing can be raised through compiled code, so the worker raises it afterwards.
            self.failure = error


class Weights:
    """A connection's weights as its routine reads them, shared by all workers."""

    def __init__(self, operator: Operator, dtype: np.dtype[Any], learning: bool) -> None:
        self.operator, self.dtype, self.shape = operator, dtype, operator.shape
        self.rank, self.callback, places = 0, None, []
        if isinstance(operator, LowRank):
            function, parts = sending.send_low_rank, [operator.right, operator.left.T]
            self.rank = operator.left.shape[1]
        elif isinstance(operator, OneToOne):
            function, parts = sending.send_one_to_one, [operator.values]
        elif isinstance(operator, Sparse):
            function, parts = sending.send_sparse, [operator.values]
            places = [operator.sources, operator.starts]
        elif isinstance(operator, Convolution) and math.prod(operator.shape) > SMALL_MATRIX:
            function, parts, self.callback = sending.send_dense, [], _Callback(operator, dtype)
        elif learning:
            function, parts = sending.send_learning, [operator.matrix()]
        else:
            function, parts = sending.send_dense, [operator.matrix().T]
        self.function = function
        self.parts = [np.array(part, dtype, order="C", copy=learning or None) for part in parts]
        self.parts += places

    def backwards(self) -> Weights:
        """Return the transpose of weights that are learning, on the same arrays."""
        twin = copy.copy(self)
        twin.shape = self.shape[1], self.shape[0]
        twin.function = {
            sending.send_learning: sending.send_learning_back,
            sending.send_sparse: sending.send_sparse_back,
        }.get(self.function, self.function)
        return twin

    @property
    def routine(self) -> int:
        return int((self.callback or _sender(self.function, self.dtype)).address or 0)

    @property
    def work(self) -> int:
        return sum(part.size for part in self.parts) or 50 * sum(self.shape)

    def learned(self) -> Operator:
        assert isinstance(self.operator, Dense | OneToOne | Sparse)
        return replace(self.operator, values=self.parts[0])

    def channel(self, rows: int, workers: int, sends: int) -> Channel:
        """Make room for a worker with `rows` rows, which will send up to `sends` times."""
        (post, pre), rank, dtype = self.shape, self.rank, self.dtype
        table = np.zeros(sending.TABLE_FIELDS, np.int64)
        table[[sending.PRE, sending.POST, sending.RANK]] = pre, post, rank
        widest = max(pre, post, rank) + 1
        arrays = dict(zip([sending.FIRST, sending.SECOND, sending.THIRD], self.parts, strict=False))
        if self.parts and not isinstance(self.operator, Sparse | OneToOne):
            arrays |= {
                sending.INDICES: np.empty(widest, np.int64),
                sending.VALUES: np.empty(widest, dtype),
                sending.WAITING: np.empty(rows, np.int64),
                sending.PACKED_IN: np.empty((rows, widest), dtype),
                sending.PACKED_OUT: np.empty((rows, widest), dtype),
            }
        if rank:
            capacity = min(pre, COLUMN_BYTES // (workers * post * dtype.itemsize))
            # Beyond the limit the factors are faster, and sooner so if BLAS can batch them.
            limit = rank // 2 if rows >= 4 * sending.BLAS_ROWS else rank
            table[sending.COLUMN_LIMIT] = min(limit, capacity // 2)
            table[sending.COLUMN_CAPACITY] = capacity
            table[sending.COLUMN_CREDIT] = min(sends // 4, capacity)
            arrays |= {
                sending.MIDDLE: np.empty((rows, rank), dtype),
                sending.FACTORED: np.empty(rows, np.int64),
                sending.COLUMNS: np.empty((capacity, post), dtype),
                sending.COLUMN_OF: np.full(pre, -1, np.int64),
                sending.EVERY_MODE: np.arange(rank, dtype=np.int64),
            }
        for field, array in arrays.items():
            table[field] = address(array)
        return Channel(table, arrays)
