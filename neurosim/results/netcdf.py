"""The arrays of a run as one netCDF file, with a group for each phase."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from xarray import DataArray, Variable

_READOUTS = "readouts"


def _signature(array: DataArray, name: str) -> tuple[object, ...]:
    """What a dimension or a coordinate must have in common with another to share its name."""
    if name not in array.coords:
        return (array.sizes[name],)
    values = array.coords[name].variable
    return values.dims, values.shape, values.dtype.str, values.values.tobytes()


def write_arrays(arrays: Mapping[str, DataArray], path: Path) -> None:
    """Names that netCDF refuses, or that two arrays of a group use differently, are changed.

    Each array's attribute `names` says what its dimensions and coordinates were called.
    """
    import xarray as xr

    groups: dict[str, dict[str, Variable]] = {}
    coordinates: dict[str, dict[str, Variable]] = {}
    used: dict[tuple[str, str], list[tuple[object, ...]]] = {}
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
            safe = quote(axis, safe="")
            stored[axis] = (
                ("" if safe[:1].isalnum() else "x") + safe + f"@{version}" * (version > 0)
            )
        renamed = array.rename({old: new for old, new in stored.items() if old != new})
        names = json.dumps({new: old for old, new in stored.items()})
        variable = renamed.variable.copy(deep=False)
        variable.attrs = {**variable.attrs, "names": names}
        # Compression is slow on dense numbers, but sparse codes and padding shrink a hundredfold.
        if variable.size > 10_000 and variable.dtype.kind in "fiub":
            sample = variable.values.flat[:: variable.size // 1000 + 1]
            if len(set(sample[sample == sample])) < 200:
                variable.encoding = {"zlib": True, "complevel": 1}
        groups.setdefault(group, {})[name] = variable
        coordinates.setdefault(group, {}).update(
            {str(n): c.variable for n, c in renamed.coords.items()}
        )
    xr.Dataset(attrs={"order": json.dumps(list(arrays))}).to_netcdf(path, engine="h5netcdf")
    for group, variables in groups.items():
        xr.Dataset(variables, coordinates[group]).to_netcdf(
            path, "a", group=group, engine="h5netcdf"
        )


def read_arrays(path: Path) -> dict[str, DataArray]:
    import xarray as xr

    opened = xr.open_groups(path, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    try:
        arrays = {}
        for key in json.loads(opened["/"].attrs["order"]):
            group, _, name = key.rpartition("/")
            array = opened[f"/{group or _READOUTS}"][name]
            names = json.loads(array.attrs["names"])
            array = array.drop_vars(array.coords.keys() - names.keys()).load()
            array = array.rename({old: new for old, new in names.items() if old != new})
            array.attrs = {k: v for k, v in array.attrs.items() if k != "names"}
            arrays[key] = array.drop_encoding()
        return arrays
    finally:
        for dataset in opened.values():
            dataset.close()
