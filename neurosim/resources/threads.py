"""Sharing the cores between our threads and BLAS's."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


_alone = ContextVar("alone", default=False)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Finding the libraries with threads takes milliseconds, so it waits for another import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Use one thread in the block, BLAS's included, so that rounding is the same everywhere."""
    # Only a library that is loaded can be limited, and SciPy brings a BLAS of its own.
    import_module("scipy.linalg")
    token = _alone.set(True)
    try:
        with _libraries(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _alone.reset(token)


def cores() -> int:
    """Return how many threads a run may use: NEUROSIM_THREADS, or all cores that it has."""
    if _alone.get():
        return 1
    wanted = os.environ.get("NEUROSIM_THREADS", "")
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield some threads. While they last, BLAS starts none of its own."""
    pool = ThreadPoolExecutor(count)
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def in_parallel(function: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Map a function that releases the GIL, as NumPy does, over jobs on all cores."""
    if len(jobs) < 2 or _alone.get():
        return [function(job) for job in jobs]
    with thread_pool(min(cores(), len(jobs))) as pool:
        return list(pool.map(function, jobs))
