"""Laying out a connection's weights, and each worker's scratch space, for the sending routines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from neurosim.arrays import Array
from neurosim.circuit.operators import Dense, LowRank, OneToOne, Operator
from neurosim.engines.native import sending
from neurosim.engines.native.intrinsics import routine

# For the columns of each low-rank connection, over all workers. Only those in use take memory.
COLUMN_BYTES = 256 << 20


def address(array: Array) -> int:
    return int(array.ctypes.data)


@cache
def _sender(function: Callable[..., None], dtype: np.dtype[Any]) -> Any:
    reals, indices = types.CPointer(from_dtype(dtype)), types.CPointer(types.int64)
    return routine(function, reals, reals, indices, types.int64, indices)


@dataclass(frozen=True)
class Channel:
    """One worker's table for a connection. It holds the arrays that the table points to."""

    table: Array
    arrays: dict[int, Array]


class Weights:
    """A connection's weights as its routine reads them, shared by all workers."""

    def __init__(self, operator: Operator, dtype: np.dtype[Any], learning: bool) -> None:
        self.operator, self.dtype = operator, dtype
        self.rank = 0
        if isinstance(operator, LowRank):
            function, parts = sending.send_low_rank, [operator.right, operator.left.T]
            self.rank = operator.left.shape[1]
        elif isinstance(operator, OneToOne):
            function, parts = sending.send_one_to_one, [operator.values]
        elif learning:
            function, parts = sending.send_learning, [operator.matrix()]
        else:
            function, parts = sending.send_dense, [operator.matrix().T]
        self.function = function
        self.parts = [np.array(part, dtype, order="C", copy=learning or None) for part in parts]

    @property
    def routine(self) -> int:
        return int(_sender(self.function, self.dtype).address)

    @property
    def work(self) -> int:
        return sum(part.size for part in self.parts)

    def learned(self) -> Operator:
        return (OneToOne if isinstance(self.operator, OneToOne) else Dense)(self.parts[0])

    def channel(self, rows: int, workers: int, sends: int) -> Channel:
        """Make room for a worker with `rows` rows, which will send up to `sends` times."""
        (post, pre), rank, dtype = self.operator.shape, self.rank, self.dtype
        table = np.zeros(sending.TABLE_FIELDS, np.int64)
        table[[sending.PRE, sending.POST, sending.RANK]] = pre, post, rank
        widest = max(pre, post, rank) + 1
        arrays = dict(zip([sending.FIRST, sending.SECOND], self.parts, strict=False)) | {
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
