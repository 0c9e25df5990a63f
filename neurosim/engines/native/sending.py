"""Sending activity through each form of weights. The path depends on how many units are active.

Each routine takes the activity and the result, both (rows, units), the rows to work on, and
the connection's table. A table may be for a part of the targets: POST of them from START on,
in rows of STRIDE.
"""

from __future__ import annotations

import numpy as np
from numba import carray

from neurosim.engines.native.intrinsics import Pointer, compiled, indices32, integers, like, shifted

# The fields of a connection's table. From FIRST on they are addresses.
(
    PRE,
    POST,
    START,
    STRIDE,
    RANK,
    SENT,
    SENT_DENSE,
    COLUMN_LIMIT,
    COLUMN_CAPACITY,
    COLUMNS_USED,
    COLUMN_CREDIT,
    FIRST,
    SECOND,
    THIRD,
    INDICES,
    VALUES,
    WAITING,
    PACKED_IN,
    PACKED_OUT,
    MIDDLE,
    FACTORED,
    COLUMNS,
    COLUMN_OF,
    EVERY_MODE,
    TABLE_FIELDS,
) = range(25)

# BLAS does a product about this many times faster, weight for weight, given enough rows.
BLAS_GAIN = 5
BLAS_ROWS = 4


@compiled
def _gather(activity: Pointer, size: int, table: Pointer) -> int:
    """List the active units and their values, and return how many there are."""
    indices, values = integers(table[INDICES]), like(activity, table[VALUES])
    count = 0
    for start in range(0, size, 32):
        stop = min(start + 32, size)
        if stop - start == 32:
            # Counting is vectorised, and in a sparse code most blocks are silent.
            active = 0
            for j in range(32):
                active += activity[start + j] != 0
            if active == 0:
                continue
        for j in range(start, stop):
            indices[count], values[count] = j, activity[j]
            count += activity[j] != 0
    return count


@compiled
def _combine(
    matrix: Pointer, size: int, indices: Pointer, values: Pointer, count: int, out: Pointer
) -> None:
    """Sum some rows of a matrix, each times its value. Four at once spare trips to `out`."""
    for i in range(size):
        out[i] = 0
    for k in range(0, count - 3, 4):
        a, b = shifted(matrix, indices[k] * size), shifted(matrix, indices[k + 1] * size)
        c, d = shifted(matrix, indices[k + 2] * size), shifted(matrix, indices[k + 3] * size)
        va, vb, vc, vd = values[k], values[k + 1], values[k + 2], values[k + 3]
        for i in range(size):
            out[i] += va * a[i] + vb * b[i] + vc * c[i] + vd * d[i]
    for k in range(count - count % 4, count):
        a, va = shifted(matrix, indices[k] * size), values[k]
        for i in range(size):
            out[i] += va * a[i]


@compiled
def _product(
    activity: Pointer,
    out: Pointer,
    rows: Pointer,
    count: int,
    table: Pointer,
    shape: tuple[int, int, int, int],
) -> None:
    """Multiply by an (inputs, outputs) matrix: sparse rows one by one, and the rest by BLAS."""
    address, inputs, outputs, stride = shape
    matrix, waiting = like(out, address), integers(table[WAITING])
    packed, results = like(out, table[PACKED_IN]), like(out, table[PACKED_OUT])
    batch = 0
    for k in range(count):
        row = shifted(activity, rows[k] * inputs)
        active = 0
        for j in range(inputs):
            active += row[j] != 0
        dense = active * BLAS_GAIN > inputs
        table[SENT_DENSE] += dense
        if dense and count >= BLAS_ROWS:
            for j in range(inputs):
                packed[batch * inputs + j] = row[j]
            waiting[batch] = rows[k]
            batch += 1
        else:
            _gather(row, inputs, table)
            indices, values = integers(table[INDICES]), like(out, table[VALUES])
            _combine(matrix, outputs, indices, values, active, shifted(out, rows[k] * stride))
    if batch:
        left, right = carray(packed, (batch, inputs)), carray(matrix, (inputs, outputs))
        np.dot(left, right, carray(results, (batch, outputs)))
        for k in range(batch):
            target, result = shifted(out, waiting[k] * stride), shifted(results, k * outputs)
            for i in range(outputs):
                target[i] = result[i]


def send_dense(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    """Fixed dense weights, stored (pre, post), so that a silent unit costs nothing."""
    table[SENT] += count
    shape = table[FIRST], table[PRE], table[POST], table[STRIDE]
    _product(activity, shifted(out, table[START]), rows, count, table, shape)


@compiled
def _find_columns(like_this: Pointer, active: int, table: Pointer) -> bool:
    """Swap the active units' indices for those of their columns, making any that are new.

    A new column costs as much as one factored send. Each send earns one, so activity that never
    repeats takes at most twice as long as it would without columns.
    """
    indices, column_of = integers(table[INDICES]), integers(table[COLUMN_OF])
    missing = 0
    for k in range(active):
        missing += column_of[indices[k]] < 0
    if table[COLUMNS_USED] + missing > table[COLUMN_CAPACITY]:
        for j in range(table[PRE]):
            column_of[j] = -1
        table[COLUMNS_USED], missing = 0, active
    if missing > table[COLUMN_CREDIT]:
        return False
    table[COLUMN_CREDIT] -= missing
    right, left = like(like_this, table[FIRST]), like(like_this, table[SECOND])
    for k in range(active):
        unit = indices[k]
        if column_of[unit] < 0:
            column = shifted(like(like_this, table[COLUMNS]), table[COLUMNS_USED] * table[POST])
            modes, loads = integers(table[EVERY_MODE]), shifted(right, unit * table[RANK])
            _combine(left, table[POST], modes, loads, table[RANK], column)
            column_of[unit] = table[COLUMNS_USED]
            table[COLUMNS_USED] += 1
        indices[k] = column_of[unit]
    return True


def send_low_rank(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """While few units are active, add their columns of the product. Else go through the factors."""
    pre, post, rank = table[PRE], table[POST], table[RANK]
    out, stride = shifted(out, table[START]), table[STRIDE]
    factored, remaining = integers(table[FACTORED]), 0
    table[SENT] += count
    table[COLUMN_CREDIT] += count
    for k in range(count):
        active = _gather(shifted(activity, rows[k] * pre), pre, table)
        if active <= table[COLUMN_LIMIT] and _find_columns(out, active, table):
            columns, values = like(out, table[COLUMNS]), like(out, table[VALUES])
            _combine(
                columns,
                post,
                integers(table[INDICES]),
                values,
                active,
                shifted(out, rows[k] * stride),
            )
        else:
            factored[remaining] = rows[k]
            remaining += 1
    middle = like(out, table[MIDDLE])
    _product(activity, middle, factored, remaining, table, (table[FIRST], pre, rank, rank))
    _product(middle, out, factored, remaining, table, (table[SECOND], rank, post, stride))


def send_by_target(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """Dense weights stored (post, pre): as rules walk them, or too few to choose a path for.

    Four targets at once spare trips to the activity. The last ones may repeat. It goes against a
    rule's direction, so that each starts on what the other has left in the cache.
    """
    pre, last, weights = table[PRE], table[POST] - 1, like(out, table[FIRST])
    for k in range(count):
        source = shifted(activity, rows[k] * pre)
        target = shifted(out, rows[k] * table[STRIDE] + table[START])
        for h in range(last - last % 4, -1, -4):
            i, j, m = min(h + 1, last), min(h + 2, last), min(h + 3, last)
            a, b = shifted(weights, h * pre), shifted(weights, i * pre)
            c, d = shifted(weights, j * pre), shifted(weights, m * pre)
            target[h] = 0
            first = second = third = fourth = target[h]
            for n in range(pre):
                first += a[n] * source[n]
                second += b[n] * source[n]
                third += c[n] * source[n]
                fourth += d[n] * source[n]
            target[h], target[i], target[j], target[m] = first, second, third, fourth


def send_learning_back(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """The transpose of dense weights that are learning."""
    active = _gather(activity, table[PRE], table)
    indices, values = integers(table[INDICES]), like(out, table[VALUES])
    _combine(like(out, table[FIRST]), table[POST], indices, values, active, out)


def send_sparse(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    weights, sources = like(out, table[FIRST]), indices32(table[SECOND])
    starts = integers(table[THIRD])
    for k in range(count):
        source = shifted(activity, rows[k] * table[PRE])
        target = shifted(out, rows[k] * table[STRIDE] + table[START])
        for i in range(table[POST]):
            target[i] = 0
            total = target[i]
            for synapse in range(starts[i], starts[i + 1]):
                total += weights[synapse] * source[sources[synapse]]
            target[i] = total


def send_sparse_back(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """The transpose of sparse weights, as they are stored."""
    weights, targets = like(out, table[FIRST]), indices32(table[SECOND])
    starts = integers(table[THIRD])
    for k in range(count):
        source = shifted(activity, rows[k] * table[PRE])
        target = shifted(out, rows[k] * table[POST])
        for i in range(table[POST]):
            target[i] = 0
        for j in range(table[PRE] if table[POST] else 0):
            for synapse in range(starts[j], starts[j + 1] if source[j] != 0 else 0):
                target[targets[synapse]] += weights[synapse] * source[j]


def send_one_to_one(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    weights = like(out, table[FIRST])
    for k in range(count):
        start = rows[k] * table[STRIDE] + table[START]
        source, target = shifted(activity, start), shifted(out, start)
        for i in range(table[POST]):
            target[i] = weights[i] * source[i]
