"""What compiled code can do besides arithmetic.

It takes addresses, not arrays. Arrays carry reference counts and bounds that cost more than a whole
step of a small circuit.
"""

from __future__ import annotations

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from neurosim.compiler.values import (
    DOUBLE,
    SINGLE,
    TRUTH,
    WHOLE,
    Type,
    Value,
    alike,
    emit,
    external,
    local,
    write,
)

Pointer = Any

integers, indices32, doubles = WHOLE.pointer, Type("i32").pointer, DOUBLE.pointer


def address(array: Any) -> int:
    return int(array.ctypes.data)


def real_type(dtype: np.dtype[Any]) -> Type:
    return SINGLE if dtype.itemsize == 4 else DOUBLE


def like(pointer: Pointer, place: Any) -> Pointer:
    """Return a pointer of the same type as another, to an address."""
    return pointer.type(place)


def select(condition: Any, yes: Any, no: Any) -> Any:
    """Choose without a branch."""
    yes, no = alike(yes, no)
    return emit(yes.type, f"select {TRUTH(condition)}, {yes}, {no}")


def call(routine: Any, *arguments: Any) -> None:
    """Call a routine by its address. Its code is not compiled in again."""
    given = ", ".join(str(x if isinstance(x, Value) else WHOLE(x)) for x in arguments)
    write(f"call void {integers(routine).name}({given})")


def copy_bytes(target: Any, source: Any, count: Any) -> None:
    places = integers(target), integers(source)
    external("llvm.memcpy.p0.p0.i64", None, *places, WHOLE(count), TRUTH(False))


def prefetch(pointer: Pointer) -> None:
    """Start to bring some data into the second-level cache. Any address will do."""
    for_reading, level, as_data = map(Type("i32"), (0, 2, 1))
    external("llvm.prefetch.p0", None, pointer, for_reading, level, as_data)


def interleaved(a: Any, b: Any) -> list[Any]:
    """Return the two vectors that hold a[0], b[0], a[1], b[1], and so on."""
    lanes = a.type.lanes
    order = [f"i32 {place // 2 + place % 2 * lanes}" for place in range(2 * lanes)]
    return [
        emit(a.type, f"shufflevector {a}, {b}, {Type('i32', lanes)} <{', '.join(half)}>")
        for half in (order[:lanes], order[lanes:])
    ]


@contextmanager
def no_subnormals() -> Iterator[None]:
    """Treat subnormal numbers as zeros in a block. Decays end in them, and x86 is slow at them."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        yield
        return
    before, during = local(Type("i32")), local(Type("i32"))
    external("llvm.x86.sse.stmxcsr", None, before)
    during[0] = before[0] | 0x8040
    external("llvm.x86.sse.ldmxcsr", None, during)
    yield
    external("llvm.x86.sse.ldmxcsr", None, before)


def publish(pointer: Pointer, value: Any) -> None:
    """Store a count so that a thread which sees it also sees all that was written before."""
    write(f"store atomic {WHOLE(value)}, {pointer} release, align 8")


def published(pointer: Pointer) -> Any:
    return emit(WHOLE, f"load atomic i64, {pointer} acquire, align 8")
