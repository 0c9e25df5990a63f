"""Array types, and reading arrays from users' files."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.errors import InputError

Array = NDArray[Any]
Shape = tuple[int, ...]


def read_arrays(path: Path) -> Array | dict[str, Array]:
    """Read an `.npy` file's array, or an `.npz` file's arrays by name. Pickles are refused."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is not a whole NumPy file of numbers or text. Save it again with numpy.save "
            "or numpy.savez; arrays of Python objects are never loaded."
        ) from None


def real_numbers(values: Array, name: str) -> Array:
    """Return `values` as finite doubles in C order, or say what is wrong with them."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
        raise InputError(f"{name} holds {values[place]} at index {[int(i) for i in place]}.")
    return np.ascontiguousarray(values, dtype=np.float64)


def read_array(path: Path) -> Array:
    """Read one array of finite numbers from an `.npy` file."""
    loaded = read_arrays(path)
    if isinstance(loaded, dict):
        raise InputError(f"{path} is an archive of arrays; save the one you mean with numpy.save.")
    return real_numbers(loaded, path.name)


def as_picture(values: Array) -> Array:
    """Lay an array of any shape out in two dimensions, with its leading axes side by side."""
    values = np.atleast_2d(values)
    return np.hstack(list(values.reshape(-1, *values.shape[-2:])))
