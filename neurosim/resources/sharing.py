"""Stages that the points of a study share: keyed by content, and computed once."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import uuid
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel

from neurosim.arrays import Array

T = TypeVar("T")

BUDGET_BYTES = 400 << 20


def _leaves(value: object) -> Iterator[object]:
    """Walk through containers, specs and dataclasses, naming each on the way."""
    parts: list[object]
    if value is None or isinstance(value, str | float | int | np.ndarray):
        yield value
        return
    if isinstance(value, BaseModel):
        parts = [type(value), *value]
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = [type(value), *(getattr(value, f.name) for f in dataclasses.fields(value))]
    elif isinstance(value, Mapping):
        parts = [len(value), *value.items()]
    elif isinstance(value, list | tuple):
        parts = [len(value), *value]
    elif inspect.ismethod(value):
        parts = [value.__func__, value.__self__]
    else:
        yield value
        return
    for part in parts:
        yield from _leaves(part)


def _arrays(value: object) -> list[Array]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, np.ndarray)]


def _hash_array(array: Array) -> str:
    content = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    content.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return content.hexdigest()


def digest(value: object, hash_array: Callable[[Array], str] = _hash_array) -> str:
    """Return a SHA-256 hash of the content of plain values, arrays, specs and dataclasses."""
    parts = (hash_array(x) if isinstance(x, np.ndarray) else repr(x) for x in _leaves(value))
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _owner(array: Array) -> Array:
    """Return the array that this is a mere reshaping of, or else the array itself."""
    base = array.base
    if isinstance(base, np.ndarray) and (base.size, base.dtype) == (array.size, array.dtype):
        return base if base.flags.c_contiguous and array.flags.c_contiguous else array
    return array


def _buffers(value: object) -> dict[int, int]:
    """Return the bytes of each block of memory that a value's arrays keep alive, by its id."""
    roots = (x.base if isinstance(x.base, np.ndarray) else x for x in _arrays(value))
    return {id(root): root.nbytes for root in roots}


class _Store:
    """The results that were used last, within a budget of memory."""

    def __init__(self) -> None:
        self.results: dict[str, tuple[object, dict[int, int]]] = {}
        # Results often share their arrays, and each counts once.
        self.users: Counter[int] = Counter()
        self.bytes = 0
        self.held: object = None
        # Those that were dropped, for as long as something else keeps them.
        self.dropped: weakref.WeakValueDictionary[str, object] = weakref.WeakValueDictionary()
        self.hashes: dict[int, tuple[weakref.ref[Array], str]] = {}

    def known(self, array: Array) -> str | None:
        entry = self.hashes.get(id(_owner(array)))
        return entry[1] if entry and entry[0]() is _owner(array) else None

    def hash_array(self, array: Array) -> str:
        if known := self.known(array):
            return f"{known}{array.shape}"
        if isinstance(base := array.base, np.ndarray) and (known := self.known(base)):
            offset = array.ctypes.data - base.ctypes.data
            return f"{known}{offset}{array.dtype.str}{array.shape}{array.strides}"
        return _hash_array(array)

    def name(self, key: str, arrays: list[Array]) -> None:
        for index, array in enumerate(arrays):
            if not self.known(array):
                self.hashes[id(_owner(array))] = weakref.ref(_owner(array)), f"{key}/{index}"

    def put(self, key: str, result: object) -> None:
        for array in (arrays := _arrays(result)):
            # Read-only, so the key that made it can stand for its content from now on.
            array.flags.writeable = False
        self.name(key, arrays)
        self.results[key] = result, (buffers := _buffers(result))
        self.bytes += sum(size for buffer, size in buffers.items() if not self.users[buffer])
        self.users.update(buffers.keys())
        if self.bytes > BUDGET_BYTES:
            self.make_room(buffers)

    def make_room(self, newest: dict[int, int]) -> None:
        held = _buffers(self.held)
        limit = BUDGET_BYTES + sum(size for buffer, size in held.items() if self.users[buffer])
        staying = held | newest
        for key, (_, buffers) in list(self.results.items()):
            if self.bytes <= limit:
                return
            # To drop a result whose bulk stays anyway would only have it made again.
            if max(buffers, key=buffers.__getitem__, default=None) not in staying:
                self.drop(key)

    def drop(self, key: str) -> None:
        result, buffers = self.results.pop(key)
        for buffer, size in buffers.items():
            self.users[buffer] -= 1
            if not self.users[buffer]:
                del self.users[buffer]
                self.bytes -= size
        # Tuples and dicts have no weak references.
        with suppress(TypeError):
            self.dropped[key] = result


_store: ContextVar[_Store | None] = ContextVar("store", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Keep shared results until the block ends. Files may change after that."""
    token = _store.set(_Store())
    try:
        yield
    finally:
        _store.reset(token)


def fingerprint(content: object) -> str:
    """Return a key for some content. It holds for the present run only."""
    store = _store.get()
    return digest(content, store.hash_array if store else _hash_array)


def settled(value: object) -> None:
    """Promise that a value's arrays stay as they are in this run, so that none is ever hashed."""
    if store := _store.get():
        store.name(uuid.uuid4().hex, _arrays(value))


def hold(value: object) -> None:
    """Keep a value that the next points may need, outside the budget, until another is held."""
    if store := _store.get():
        store.held = value


def recall(key: str) -> Any:
    """Return what was remembered under a key, or None."""
    if (store := _store.get()) is None:
        return None
    if key not in store.results:
        return store.dropped.get(key)
    store.results[key] = store.results.pop(key)
    return store.results[key][0]


def remember(key: str, result: object) -> None:
    if (store := _store.get()) and key not in store.results:
        store.put(key, result)


def shared_as(content: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, or its earlier result in this run if `content` was the same."""
    if (result := recall(key := fingerprint(content))) is None:
        remember(key, result := compute())
    return cast(T, result)


def shared(function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, computed once in a run for arguments of the same content.

    The function must depend on its arguments alone. Arrays in its result become read-only.
    """
    return shared_as((function, arguments), lambda: function(*arguments))
