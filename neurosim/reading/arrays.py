"""Reading arrays from users' files, and keeping those from Python in files too."""

from __future__ import annotations

import hashlib
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.arrays import Array, real_numbers
from neurosim.errors import InputError, suggest
from neurosim.reading.matlab import read_matlab
from neurosim.reading.texts import read_numbers

_TABLES = (".csv", ".tsv", ".txt")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat", *_TABLES)


def _read_numpy(path: Path) -> Array | dict[str, Array]:
    subject = str(path)
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            arrays = {}
            for name in loaded:
                subject = f'"{name}" in {path}'
                # NumPy gives any other file in the archive as bytes.
                if not isinstance(values := loaded[name], np.ndarray):
                    raise ValueError
                arrays[name] = values
            return arrays
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise
    except Exception:  # A damaged file brings out errors of every type in NumPy and zipfile.
        raise InputError(
            f"{subject} is not a whole NumPy array of numbers or text. Save it again with "
            "numpy.save or numpy.savez, and text with .astype(str): pickles and arrays of Python "
            "objects are never loaded."
        ) from None


def read_arrays(path: Path) -> Array | dict[str, Array]:
    """Read an `.npy` or CSV file's array, or an `.npz` or `.mat` file's arrays by name."""
    if path.suffix.lower() in _TABLES:
        return read_numbers(path)
    return read_matlab(path) if path.suffix.lower() == ".mat" else _read_numpy(path)


def file_name(path: Path) -> str:
    """Return what to call a file of numbers in a message."""
    return "the array" if is_from_memory(path) else path.name


def read_matrix(path: Path, name: str | None = None, due: int = 0) -> Any:
    """Read a file's only array, or the named one. One that was saved sparse stays so.

    If so many values are `due` without a table's first row, and that counts from 0, it is a header.
    """
    loaded: Any = read_arrays(path)
    if isinstance(loaded, dict) and {"format", "shape", "data"} <= loaded.keys():
        from scipy.sparse import load_npz

        # Or its arrays would be in memory twice.
        loaded.clear()
        loaded = load_npz(path)
    elif isinstance(loaded, dict):
        if name not in loaded and (name or len(loaded) != 1):
            raise InputError(
                f'{path} has no array "{name}".{suggest(name, loaded)}'
                if name
                else f"{path} holds {len(loaded)} arrays ({', '.join(loaded)}), where one is due."
            )
        loaded = loaded[name or next(iter(loaded))]
    elif path.suffix.lower() in _TABLES and loaded[1:].size == due > 0:
        loaded = loaded[int(np.array_equal(loaded[0], np.arange(loaded.shape[1]))) :]
    if isinstance(loaded, np.ndarray):
        return real_numbers(loaded, file_name(path))
    real_numbers((loaded := loaded.tocsr()).data, path.name)
    return loaded


def read_array(path: Path, due: int = 0) -> Array:
    """Read one array of finite numbers from an `.npy`, `.npz`, `.mat` or CSV file."""
    loaded = read_matrix(path, None, due)
    return loaded if isinstance(loaded, np.ndarray) else np.asarray(loaded.toarray(), float)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="neurosim-arrays-")


def as_file(values: Any) -> Path:
    """Return a file that holds some numbers until the process ends, named by its content."""
    try:
        array = np.ascontiguousarray(values, np.float64)
    except (ValueError, TypeError):
        raise InputError("an array must hold only numbers, in rows of equal length.") from None
    content = hashlib.sha256(str(array.shape).encode())
    content.update(array.data)
    path = Path(_scratch().name, f"array-{content.hexdigest()[:20]}.npy").resolve()
    if not path.exists():
        np.save(path, array)
    return path


def files_from_memory() -> list[Path]:
    return [*Path(_scratch().name).resolve().iterdir()] if _scratch.cache_info().currsize else []


def is_from_memory(path: Path) -> bool:
    return path.parent.name.startswith("neurosim-arrays-")
