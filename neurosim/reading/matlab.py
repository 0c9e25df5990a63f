"""Reading the variables of a MATLAB file, each in the shape that MATLAB shows."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.errors import InputError

_NUMERIC = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def _from_hdf5(node: Any, in_cell: bool = False) -> Any:
    """Give a variable of format 7.3, whose axes are reversed, as SciPy gives an older one."""
    from scipy.sparse import csc_array

    kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
    if "MATLAB_sparse" in node.attrs:
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        # A matrix of zeros has no values and no rows stored.
        values, rows = (node.get(name, np.empty(0, int))[()] for name in ("data", "ir"))
        matrix = csc_array((values, rows, node["jc"][()]), shape)
        matrix.check_format()
        return matrix
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0, str if kind == "char" else float)
    if kind in _NUMERIC:
        return node[()].T
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in node[()].T])
    if kind == "cell" and not in_cell:
        return np.frompyfunc(lambda link: _from_hdf5(node.file[link], True), 1, 1)(node[()].T)
    return np.array(None)


def _variables(path: Path) -> dict[str, Any]:
    from scipy.io.matlab import loadmat, matfile_version

    with path.open("rb") as file:
        if matfile_version(file)[0] < 2:
            with warnings.catch_warnings(action="ignore"):
                return {name: x for name, x in loadmat(file).items() if not name.startswith("__")}
        import h5py

        with h5py.File(file) as content:
            return {name: _from_hdf5(content[name]) for name in content if name[0] != "#"}


def _plain(values: Any) -> Any:
    """Unpad text. Join a cell array's texts or numbers, or its matrices along a new last axis."""
    if values.dtype.kind == "U":
        return np.char.rstrip(values)
    if values.dtype.kind != "O":
        return values
    cells = list(np.asarray(values).ravel("F"))
    if not cells or not all(isinstance(cell, np.ndarray) for cell in cells):
        return values
    if all(cell.dtype.kind == "U" and cell.size <= 1 for cell in cells):
        return np.array(["".join(cell) for cell in cells])
    if all(cell.dtype.kind in "biuf" and cell.shape == cells[0].shape for cell in cells):
        return np.stack(cells, axis=-1)
    return values


def read_matlab(path: Path) -> dict[str, Any]:
    """Return arrays and sparse matrices by name. Other variables come as arrays of objects."""
    try:
        return {name: _plain(values) for name, values in _variables(path).items()}
    except MemoryError:
        raise
    except Exception as error:  # A damaged file brings out errors of every type in SciPy.
        raise InputError(
            f"{path} is not a whole MATLAB file ({error}). Save it again; in Octave, with -v7."
        ) from None
