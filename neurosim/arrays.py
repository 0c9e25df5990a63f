"""The types of arrays, and the few things that all parts do to them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.errors import InputError

Array = NDArray[Any]
Shape = tuple[int, ...]


def real_numbers(values: Array, name: str) -> Array:
    """Return `values` as finite doubles in C order, or say what is wrong with them."""
    if values.dtype.kind not in "biuf":
        others = {"U": "text", "S": "text", "c": "complex ones"}
        found = others.get(values.dtype.kind, "structs, objects or cells of mixed sizes")
        raise InputError(f"{name} must hold real numbers, not {found}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
        raise InputError(f"{name} holds {values[place]} at index {[int(i) for i in place]}.")
    return np.ascontiguousarray(values, dtype=np.float64)


def as_picture(values: Array) -> Array:
    """Lay an array of any shape out in two dimensions, with its leading axes side by side."""
    values = np.atleast_2d(values)
    return np.hstack(list(values.reshape(-1, *values.shape[-2:])))
