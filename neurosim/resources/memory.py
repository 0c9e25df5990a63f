"""Refusing what cannot fit in memory, and keeping large arrays on disk."""

from __future__ import annotations

import math
import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from neurosim.errors import InputError, NeurosimError

# An array of more bytes than this lives in a file.
LARGE = 256 << 20
_BLOCK = 32 << 20

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)
_mapped: list[weakref.ref[mmap.mmap]] = []


def cache_folder() -> Path:
    return Path(os.environ.get("NEUROSIM_CACHE") or user_cache_path("neurosim")).expanduser()


def describe_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def memory_limit() -> float:
    """Return the least of the machine's memory, the container's and the process's own limit."""
    limits = [math.inf]
    with suppress(ImportError):
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def reserve(size: float, what: str, cure: str = "") -> None:
    """Raise `InputError` if `size` bytes cannot fit in memory. Call it before making an array."""
    if size > _BLOCK and size > (limit := memory_limit()):
        raise InputError(
            f"{what} would need {describe_bytes(size)}, and there are {describe_bytes(limit)} of "
            f"memory. {cure}".strip()
        )


@contextmanager
def spilling_to(folder: Path | None) -> Iterator[None]:
    """Keep large arrays on this folder's disk. Temporary folders are often memory themselves."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def disk_room() -> int:
    """Return how many bytes of large arrays fit. In a run folder they are later saved too."""
    folder = _folder.get() or cache_folder()
    free = shutil.disk_usage(next(p for p in [folder, *folder.parents] if p.exists())).free
    return free // 2 if _folder.get() else free


def mapped(file: IO[bytes], shape: tuple[int, ...], dtype: Any, offset: int = 0) -> NDArray[Any]:
    """Return part of a file as an array, which outlasts the file's name."""
    access = mmap.ACCESS_WRITE if file.writable() else mmap.ACCESS_READ
    pages = mmap.mmap(file.fileno(), 0, access=access)
    _mapped[:] = [weakref.ref(pages), *(other for other in _mapped if other() is not None)]
    return np.ndarray(shape, dtype, pages, offset)


def allocate(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Return an empty array: in memory or, if it is large, in a file without a name."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) <= LARGE:
        return np.empty(shape, dtype)
    folder = _folder.get() or cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.truncate(size)
            # A disk that filled up later would kill the process, with no message.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return mapped(file, shape, dtype)
    except OSError as error:
        raise NeurosimError(
            f"cannot keep {describe_bytes(size)} of recordings in {folder}: {error.strerror}."
        ) from None


@contextmanager
def trimming() -> Iterator[None]:
    """Keep letting go of the pages of arrays that live in files, whoever reads or writes them."""
    done = threading.Event()

    def trim() -> None:
        while hasattr(mmap, "MADV_DONTNEED") and not done.wait(0.02):
            for pages in [reference() for reference in _mapped]:
                if pages is not None:
                    pages.madvise(mmap.MADV_DONTNEED)

    threading.Thread(target=trim, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def blocks(array: NDArray[Any]) -> Iterator[tuple[slice, ...]]:
    """Yield indices that cover an array in order, so little of it is in memory at once."""
    axis = 0
    while axis < array.ndim and array.itemsize * math.prod(array.shape[axis:]) > _BLOCK:
        axis += 1
    if axis == 0:
        yield ()
        return
    step = _BLOCK // (array.itemsize * math.prod(array.shape[axis:]))
    for outer in np.ndindex(array.shape[: axis - 1]):
        for start in range(0, array.shape[axis - 1], step):
            yield *(slice(i, i + 1) for i in outer), slice(start, start + step)


def copy_into(target: Any, source: NDArray[Any]) -> None:
    for block in blocks(source):
        target[block] = source[block]


def writable(array: NDArray[Any]) -> NDArray[Any]:
    """Return an array, or a copy of it if it is a view that others share."""
    if not array.flags.writeable:
        copy_into(copy := allocate(array.shape, array.dtype), array)
        return copy
    return array
