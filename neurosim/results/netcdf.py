"""The arrays of a run as one netCDF file, with a group for each phase."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np

from neurosim.errors import UNPRINTABLE
from neurosim.resources import memory

if TYPE_CHECKING:
    from xarray import DataArray, Variable

_READOUTS, _ESCAPED = "readouts", "escaped"


def _signature(array: DataArray, name: str) -> tuple[object, ...]:
    """What a dimension or a coordinate must have in common with another to share its name."""
    if name not in array.coords:
        return (array.sizes[name],)
    values = array.coords[name].variable
    return values.dims, values.shape, values.dtype.str, values.values.tobytes()


def _escaped(variable: Variable) -> Variable:
    """netCDF's text is UTF-8 with no null in it, which a file's name need not be."""
    texts = map(str, variable.values.flat) if variable.dtype.kind in "UO" else ()
    if not any(map(UNPRINTABLE.search, texts)):
        return variable
    escaped = variable.to_base_variable().copy(data=np.vectorize(json.dumps)(variable.values))
    escaped.attrs[_ESCAPED] = "json"
    return escaped


def _unescaped(variable: Variable) -> Variable:
    if _ESCAPED not in variable.attrs:
        return variable
    plain = variable.to_base_variable().copy(data=np.vectorize(json.loads)(variable.values))
    del plain.attrs[_ESCAPED]
    return plain


def write_arrays(arrays: Mapping[str, DataArray], path: Path) -> None:
    """Names that netCDF refuses, or that two arrays of a group use differently, are changed.

    Each array's attribute `names` says what its dimensions and coordinates were called.
    """
    import xarray as xr

    groups: dict[str, dict[str, Variable]] = {}
    coordinates: dict[str, dict[str, Variable]] = {}
    used: dict[tuple[str, str], list[tuple[object, ...]]] = {}
    large: dict[tuple[str, str], Variable] = {}
    for key, array in arrays.items():
        group, _, name = key.rpartition("/")
        group = group or _READOUTS
        stored: dict[str, str] = {}
        for axis in map(str, dict.fromkeys([*array.dims, *array.coords])):
            along = [stored[str(d)] for d in array[axis].dims if d != axis]
            versions = used.setdefault((group, axis), [])
            if (signature := (*_signature(array, axis), *along)) not in versions:
                versions.append(signature)
            version = versions.index(signature) + (key.removesuffix(name) + axis in arrays)
            safe = quote(axis, safe="", errors="surrogatepass")
            stored[axis] = "x@" * (not safe[:1].isalnum()) + safe + f"@{version}" * (version > 0)
        renamed = array.rename({old: new for old, new in stored.items() if old != new})
        names = json.dumps({new: old for old, new in stored.items()})
        variable = renamed.variable.copy(deep=False)
        variable.attrs = {**variable.attrs, "names": names}
        own = groups.setdefault(group, {})
        coordinates.setdefault(group, {}).update(
            {str(n): _escaped(c.variable) for n, c in renamed.coords.items()}
        )
        if variable.nbytes > memory.LARGE and variable.dtype.kind == "f":
            variable.attrs["coordinates"] = " ".join(
                str(c) for c in renamed.coords if c not in renamed.dims
            )
            large[group, name] = variable
            continue
        # Compression is slow on dense numbers, but sparse codes and padding shrink a hundredfold.
        if variable.size > 10_000 and variable.dtype.kind in "fiub":
            sample = variable.values.flat[:: variable.size // 1000 + 1]
            if len(set(sample[sample == sample])) < 200:
                variable.encoding = {"zlib": True, "complevel": 1}
        own[name] = _escaped(variable)
    xr.Dataset(attrs={"order": json.dumps(list(arrays))}).to_netcdf(path, engine="h5netcdf")
    for group, variables in groups.items():
        xr.Dataset(variables, coordinates[group]).to_netcdf(
            path, "a", group=group, engine="h5netcdf"
        )
    for (group, name), variable in large.items():
        _write_in_blocks(path, group, name, variable)


def _write_in_blocks(path: Path, group: str, name: str, variable: Variable) -> None:
    import h5netcdf

    with h5netcdf.File(path, "a") as file:
        for dimension, size in variable.sizes.items():
            if dimension not in file[group].dimensions:
                file[group].dimensions[dimension] = size
        stored = file[group].create_variable(name, variable.dims, variable.dtype)
        stored.attrs.update({key: value for key, value in variable.attrs.items() if value})
        memory.copy_into(stored, variable.values)


def _loaded(array: DataArray, path: Path, place: str) -> DataArray:
    """Read an array or, if it is large and lies in the file in one piece, map it."""
    import h5py

    if array.nbytes > memory.LARGE:
        with h5py.File(path) as file:
            offset = file[place].id.get_offset()
        if offset:
            with path.open("rb") as raw:
                array = array.copy(False, memory.mapped(raw, array.shape, array.dtype, offset))
    return array.load()


def read_arrays(path: Path) -> dict[str, DataArray]:
    import xarray as xr

    opened = xr.open_groups(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    try:
        arrays = {}
        for key in json.loads(opened["/"].attrs["order"]):
            group, _, name = key.rpartition("/")
            array = opened[f"/{group or _READOUTS}"][name]
            names = json.loads(array.attrs["names"])
            array = array.drop_vars(array.coords.keys() - names.keys())
            array = _loaded(array, path, f"{group or _READOUTS}/{name}")
            coords = {name: _unescaped(x) for name, x in array.coords.variables.items()}
            array = xr.DataArray(_unescaped(array.variable), coords, name=array.name)
            array = array.rename({old: new for old, new in names.items() if old != new})
            array.attrs = {k: v for k, v in array.attrs.items() if k != "names"}
            arrays[key] = array.drop_encoding()
        return arrays
    finally:
        for dataset in opened.values():
            dataset.close()
