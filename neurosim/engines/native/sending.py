"""Sending activity through each form of weights. The path depends on how many units are active.

Each routine takes the activity and the result, both (rows, padded units), the rows to work on, and
the connection's table. A table may be for a part of the targets: POST of them from START on,
in rows of STRIDE.
"""

from __future__ import annotations

from neurosim.compiler.instructions import Pointer, integers, like
from neurosim.compiler.statements import compiled, each, unrolled
from neurosim.compiler.values import local
from neurosim.engines.native.products import (
    TILE_ROWS,
    Panels,
    many_products,
    one_product,
    padded,
    sum_rows,
)

# The fields of a connection's table. From FIRST on they are addresses.
(
    SENT,
    SENT_DENSE,
    PRE,
    POST,
    START,
    STRIDE,
    RANK,
    COLUMN_LIMIT,
    COLUMN_CAPACITY,
    COLUMNS_USED,
    COLUMN_CREDIT,
    FIRST,
    SECOND,
    THIRD,
    INDICES,
    VALUES,
    SOURCES,
    TARGETS,
    MIDDLE,
    FACTORED,
    COLUMNS,
    COLUMN_OF,
    TABLE_FIELDS,
) = range(23)

# A batch goes through a matrix about this many times faster, weight for weight, than single rows.
BATCH_GAIN = 5


@compiled
def _count_active(activity: Pointer, size: int) -> int:
    active = 0
    for j in each(size):
        active += activity[j] != 0
    return active


@compiled
def _gather(activity: Pointer, size: int, table: Pointer) -> int:
    """List the active units and their values, and return how many there are."""
    indices, values = integers(table[INDICES]), like(activity, table[VALUES])
    count = 0
    for start in range(0, size, 16):
        # Counting is vectorised, and in a sparse code most blocks are silent.
        if start + 16 > size or _count_active(activity + start, 16):
            for j in range(start, min(start + 16, size)):
                indices[count], values[count] = j, activity[j]
                count += activity[j] != 0
    return count


@compiled
def _product(
    by_input: Pointer,
    matrix: Panels,
    activity: Pointer,
    out: Pointer,
    stride: int,
    rows: Pointer,
    count: int,
    table: Pointer,
) -> None:
    """Send sparse rows one by one, and the rest together. Either layout may be missing."""
    sources, targets = integers(table[SOURCES]), integers(table[TARGETS])
    indices, values = integers(table[INDICES]), like(out, table[VALUES])
    batch = 0
    for k in range(count):
        source, target = activity + rows[k] * padded(matrix.inputs), out + rows[k] * stride
        dense = _count_active(source, matrix.inputs) * BATCH_GAIN > matrix.inputs
        table[SENT_DENSE] += dense
        if not by_input or (dense and count > 1 and matrix.start):
            sources[batch], targets[batch] = source, target
            batch += 1
        else:
            active = _gather(source, matrix.inputs, table)
            sum_rows(
                by_input, padded(matrix.outputs), indices, values, active, target, matrix.outputs
            )
    if batch == 1:
        one_product(matrix, like(out, sources[0]), like(out, targets[0]))
    elif batch:
        many_products(matrix, sources, targets, batch)


@compiled
def send_dense(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    table[SENT] += count
    by_input = like(out, table[FIRST])
    matrix = Panels(like(out, table[SECOND]), table[PRE], table[POST])
    _product(by_input, matrix, activity, out + table[START], table[STRIDE], rows, count, table)


@compiled
def send_few(activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer) -> None:
    """Dense weights that are too few to choose a path for."""
    matrix = Panels(like(out, table[FIRST]), table[PRE], table[POST])
    for k in range(count):
        target = out + rows[k] * table[STRIDE] + table[START]
        one_product(matrix, activity + rows[k] * padded(table[PRE]), target)


@compiled
def _find_columns(left: Panels, active: int, table: Pointer) -> bool:
    """Swap the active units' indices for those of their columns, making any that are new.

    A tile of new columns costs as much as one factored send. Each send earns one, so activity that
    never repeats takes at most twice as long as it would without columns.
    """
    indices, column_of, pre = integers(table[INDICES]), integers(table[COLUMN_OF]), table[PRE]
    missing = 0
    for k in range(active):
        missing += column_of[indices[k]] < 0
    if table[COLUMNS_USED] + missing > table[COLUMN_CAPACITY]:
        for j in each(pre):
            column_of[j] = -1
        table[COLUMNS_USED], missing = 0, active
    tiles = (missing + TILE_ROWS - 1) // TILE_ROWS
    if tiles > table[COLUMN_CREDIT]:
        return False
    table[COLUMN_CREDIT] -= tiles
    if missing:
        # If there is room for all, the last tile is filled up with the units that come next.
        wanted = min(tiles * TILE_ROWS, pre - table[COLUMNS_USED])
        wanted = wanted if table[COLUMN_CAPACITY] == pre else missing
        sources, targets = integers(table[SOURCES]), integers(table[TARGETS])
        made = k = latest = 0
        while made < wanted:
            unit = indices[k] if made < missing else (latest + 1) % pre
            k, latest = k + 1, unit
            if column_of[unit] < 0:
                column_of[unit] = table[COLUMNS_USED] + made
                sources[made] = like(left.start, table[FIRST]) + unit * padded(table[RANK])
                targets[made] = like(left.start, table[COLUMNS]) + column_of[unit] * padded(
                    table[POST]
                )
                made += 1
        table[COLUMNS_USED] += made
        many_products(left, sources, targets, made)
    for k in range(active):
        indices[k] = column_of[indices[k]]
    return True


@compiled
def send_low_rank(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """While few units are active, add their columns of the product. Else go through the factors."""
    pre, post, rank = table[PRE], table[POST], table[RANK]
    own, stride = out + table[START], table[STRIDE]
    left = Panels(like(out, table[THIRD]), rank, post)
    columns = like(out, table[COLUMNS])
    factored, remaining = integers(table[FACTORED]), 0
    table[SENT] += count
    table[COLUMN_CREDIT] += count
    for k in range(count):
        active = _gather(activity + rows[k] * padded(pre), pre, table)
        if active <= table[COLUMN_LIMIT] and _find_columns(left, active, table):
            values, indices = like(out, table[VALUES]), integers(table[INDICES])
            sum_rows(columns, padded(post), indices, values, active, own + rows[k] * stride, post)
        else:
            factored[remaining] = rows[k]
            remaining += 1
    middle = like(out, table[MIDDLE])
    # A loop, so that the product is compiled once.
    for second in range(2 if remaining else 0):
        by_input = like(out, 0 if second else table[FIRST])
        factor = like(out, table[SECOND + second])
        matrix = Panels(factor, rank if second else pre, post if second else rank)
        source, target = middle if second else activity, own if second else middle
        steps = stride if second else padded(rank)
        _product(by_input, matrix, source, target, steps, factored, remaining, table)


@compiled
def send_by_target(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """Dense weights stored (post, pre), as rules walk them.

    Four targets at once spare trips to the activity. The last ones may repeat. It goes against a
    rule's direction, so that each starts on what the other has left in the cache.
    """
    pre, last, weights = table[PRE], table[POST] - 1, like(out, table[FIRST])
    sums = local(out.type.target, 4)
    for k in range(count if table[POST] else 0):
        source = activity + rows[k] * padded(pre)
        target = out + rows[k] * table[STRIDE] + table[START]
        for first in range(last - last % 4, -1, -4):
            units = [min(first + n, last) for n in unrolled(4)]
            for n in unrolled(4):
                sums[n] = 0
            for j in each(pre):
                for n in unrolled(4):
                    sums[n] += weights[units[n] * pre + j] * source[j]
            for n in unrolled(4):
                target[units[n]] = sums[n]


@compiled
def send_learning_back(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    """The transpose of dense weights that are learning."""
    active, post = _gather(activity, table[PRE], table), table[POST]
    indices, values = integers(table[INDICES]), like(out, table[VALUES])
    sum_rows(like(out, table[FIRST]), post, indices, values, active, out, post)


@compiled
def send_one_to_one(
    activity: Pointer, out: Pointer, rows: Pointer, count: int, table: Pointer
) -> None:
    weights = like(out, table[FIRST])
    for k in range(count):
        start = rows[k] * table[STRIDE] + table[START]
        for i in each(table[POST]):
            out[start + i] = weights[i] * activity[start + i]
