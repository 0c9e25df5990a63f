"""Raw pointers and branch-free choices for compiled code.

Kernels take addresses, not arrays. Arrays carry reference counts and bounds that cost more than
a whole step of a small circuit, and they make compilation several times slower.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from neurosim.profiling import stage

F = TypeVar("F", bound=Callable[..., Any])
Pointer = Any

# Sums are several times slower without these two flags, and the others drop the checks for NaN.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def address(array: Any) -> int:
    return int(array.ctypes.data)


def compiled(function: F) -> F:
    """Compile a helper into the routines that call it."""
    return cast(F, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function))


@stage("compiling, or loading kernels")
def routine(function: Callable[..., None], *arguments: Any) -> Any:
    """Compile a function, or load it from disk, so that `call` can reach it by its address."""
    return numba.cfunc(types.void(*arguments), cache=True, **OPTIONS)(function)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _intrinsic(definition))


def _caster(element: Any) -> Callable[..., Any]:
    def define(typing: Any, address: Any) -> Any:
        return types.CPointer(element)(types.int64), _to_pointer

    return intrinsic(define)


def _to_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[-1], context.get_value_type(signature.return_type))


integers = _caster(types.int64)
indices32 = _caster(types.int32)
singles = _caster(types.float32)
doubles = _caster(types.float64)


@intrinsic
def like(typing: Any, pointer: Any, address: Any) -> Any:
    """Return a pointer of the same type as another, to an address."""
    return pointer(pointer, types.int64), _to_pointer


@intrinsic
def shifted(typing: Any, pointer: Any, count: Any) -> Any:
    """Return a pointer `count` elements further on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), generate


@intrinsic
def select(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return yes(types.boolean, yes, yes), generate


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a `routine` with a tuple of arguments. Its code is not compiled in again."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = cgutils.unpack_tuple(builder, given[1])
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(types.int64, arguments), generate


@intrinsic
def copy_bytes(typing: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, start = (builder.inttoptr(x, cgutils.voidptr_t) for x in arguments[:2])
        cgutils.raw_memcpy(builder, to, start, arguments[2], 1)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic
def publish(typing: Any, pointer: Any, value: Any) -> Any:
    """Store a count so that a thread which sees it also sees all that was written before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store_atomic(arguments[1], arguments[0], "release", 8)
        return context.get_dummy_value()

    return types.void(pointer, types.int64), generate


@intrinsic
def published(typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(arguments[0], "acquire", 8, typ=ir.IntType(64))

    return types.int64(pointer), generate
