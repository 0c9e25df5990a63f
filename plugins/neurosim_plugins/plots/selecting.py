"""Getting from a result, with its conditions and seeds, to what one mark in a figure shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from neurosim import InputError, ResultName, over_folds

if TYPE_CHECKING:
    from xarray import DataArray


def _by_label(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    return {str(name): name for name in (value if isinstance(value, list | tuple) else [value])}


# One result, a list of them, or a mapping from the label that each should have.
Labelled = Annotated[dict[str, ResultName], BeforeValidator(_by_label), Field(min_length=1)]


def words(name: object) -> str:
    return str(name).replace("_", " ")


def by_condition(array: DataArray) -> Iterator[tuple[str, DataArray]]:
    """Yield each condition's name, or "" if there are none, and its part of an array."""
    array = over_folds(array)
    if "condition" not in array.dims:
        yield "", array
        return
    for condition in array["condition"].values.tolist():
        yield condition, array.sel(condition=condition, drop=True)


def one_point(array: DataArray, condition: str = "") -> DataArray:
    """Return an array at the first seed, under a condition or else the first that has it."""
    if condition:
        if condition not in array["condition"].values:
            raise InputError(f'there is no "{array.name}" under the condition "{condition}".')
        array = array.sel(condition=condition, drop=True)
    array = array.isel({"condition": 0, "seed": 0, "fold": 0}, drop=True, missing_dims="ignore")
    # Other points may have had more stimuli or times, which leaves padding here.
    for dimension in array.dims:
        # One line of it first, so that a long recording is not read for nothing.
        line = array.isel({other: 0 for other in array.dims if other != dimension})
        if line.isnull()[slice(None) if dimension == "time" else -1].any():
            array = array.dropna(dimension, how="all")
        if not array.size:
            break
    return array


def by_labels(array: DataArray, names: list[str]) -> DataArray:
    """Make dimensions of the names that are labels of the stimuli, averaging within each value."""
    labels = [name for name in names if name in array.coords and name not in array.dims]
    if any(array[name].dims != ("stimulus",) for name in labels):
        raise InputError(
            f'the points of "{array.name}" have different stimuli, so no shared labels.'
        )
    return array.groupby(labels).mean(keep_attrs=True) if labels else array


def mean_and_spread(array: DataArray, keep: list[str]) -> tuple[DataArray, DataArray | None]:
    """Average over all other dimensions. The spread is the standard deviation over seeds."""
    array = over_folds(array)
    array = array.mean([name for name in array.dims if name not in (*keep, "seed")])
    if array.sizes.get("seed", 1) < 2:
        return array.squeeze("seed") if "seed" in array.dims else array, None
    mean, count = array.mean("seed"), array.count("seed")
    return mean, (((array - mean) ** 2).sum("seed") / (count - 1).clip(1)) ** 0.5


def axis_label(array: DataArray) -> str:
    units = array.attrs.get("units")
    return str(array.attrs.get("long_name", words(array.name))) + (f" ({units})" if units else "")
