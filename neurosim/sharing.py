"""Stages that the points of a study share: keyed by content, and computed once."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel

from neurosim.arrays import Array

T = TypeVar("T")

BUDGET_BYTES = 1 << 30


def _leaves(value: object) -> Iterator[object]:
    """Walk through containers, specs and dataclasses, naming each on the way."""
    parts: list[object]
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


class _Store:
    """The results that were used last, within a budget of memory."""

    def __init__(self) -> None:
        self.results: dict[str, tuple[object, int]] = {}
        self.hashes: dict[int, tuple[weakref.ref[Array], str]] = {}

    def known(self, array: Array) -> str | None:
        entry = self.hashes.get(id(array))
        return entry[1] if entry and entry[0]() is array else None

    def hash_array(self, array: Array) -> str:
        return self.known(array) or _hash_array(array)

    def get(self, function: Callable[..., T], arguments: tuple[object, ...]) -> T:
        key = digest((function, arguments), self.hash_array)
        entry = self.results.pop(key, None)
        if entry is None:
            result = function(*arguments)
            arrays = _arrays(result)
            for index, array in enumerate(arrays):
                # Read-only, so the key that made it can stand for its content from now on.
                array.flags.writeable = False
                self.hashes[id(array)] = weakref.ref(array), self.known(array) or f"{key}/{index}"
            entry = result, sum(array.nbytes for array in arrays)
        self.results[key] = entry
        while len(self.results) > 1 and sum(n for _, n in self.results.values()) > BUDGET_BYTES:
            del self.results[next(iter(self.results))]
        return cast(T, entry[0])


_store: ContextVar[_Store | None] = ContextVar("store", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Keep shared results until the block ends. Files may change after that."""
    token = _store.set(_Store())
    try:
        yield
    finally:
        _store.reset(token)


def shared(function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, computed once in a run for arguments of the same content.

    The function must depend on its arguments alone. Arrays in its result become read-only.
    """
    store = _store.get()
    return function(*arguments) if store is None else store.get(function, arguments)
