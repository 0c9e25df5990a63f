"""Joining the points' arrays into one for each name, with the table's dimensions leading.

Points are read twice, one at a time, so memory does not grow with their number.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.resources.memory import allocate, blocks, copy_into
from neurosim.resources.profiling import stage

if TYPE_CHECKING:
    from xarray import DataArray


class Plain(NamedTuple):
    """What xarray takes as a variable."""

    dims: tuple[str, ...]
    values: Array
    attrs: Mapping[str, Any]


class Labelled(NamedTuple):
    """A DataArray's content. It is far quicker to make, to store and to send."""

    name: str
    data: Plain
    coords: Mapping[str, Plain]

    @classmethod
    def of(cls, array: DataArray) -> Labelled:
        def plain(variable: Any) -> Plain:
            values = variable.values
            return Plain(
                variable.dims,
                values.astype(str) if values.dtype == object else values,
                variable.attrs,
            )

        coords = {str(name): plain(x) for name, x in array.coords.variables.items()}
        return cls(str(array.name), plain(array.variable), coords)

    def ticks(self, dimension: str) -> Array:
        if dimension in self.coords:
            return self.coords[dimension].values
        return np.arange(self.data.values.shape[self.data.dims.index(dimension)])

    def array(self) -> DataArray:
        from xarray import DataArray

        data = self.data
        return DataArray(data.values, dict(self.coords), data.dims, self.name, dict(data.attrs))


@dataclass(frozen=True)
class Table:
    """The leading dimensions, and any other coordinates along them."""

    ticks: Mapping[str, Sequence[Any]]
    coords: Mapping[str, Plain]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.ticks.values()))


Place = tuple[int, ...]
Points = Callable[[], Iterable[tuple[Place, Mapping[str, Labelled]]]]


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


@dataclass
class _Stack:
    """One name's arrays. `survey` sees them all, and then `fill` does."""

    first: Labelled
    ticks: dict[str, Array] = field(default_factory=dict)
    # The dimensions and coordinates that are not the same at all points.
    varying: set[str] = field(default_factory=set)
    # The places that it has along each leading dimension, and how many values in all.
    present: list[set[int]] = field(default_factory=list)
    count: int = 0
    dtypes: dict[str | None, np.dtype[Any]] = field(default_factory=dict)
    filled: dict[str | None, Plain] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.labels = {n: x for n, x in self.first.coords.items() if n not in self.first.data.dims}
        self.named = {n: x.attrs for n, x in self.first.coords.items()}

    def survey(self, place: Place, array: Labelled) -> None:
        self.present = self.present or [set() for _ in place]
        for present, index in zip(self.present, place, strict=True):
            present.add(index)
        self.count += array.data.values.size
        for dimension in array.data.dims:
            own = array.ticks(dimension)
            if not _same(self.ticks.setdefault(dimension, own), own):
                self.ticks[dimension] = np.union1d(self.ticks[dimension], own)
                self.varying.add(dimension)
            if dimension in array.coords:
                self.named.setdefault(dimension, array.coords[dimension].attrs)
        if len(array.data.dims) == len(self.ticks):
            self.ticks = {dimension: self.ticks[dimension] for dimension in array.data.dims}
        self.labels = {name: x for name, x in self.labels.items() if name in array.coords}
        self.varying |= {
            n for n, x in self.labels.items() if not _same(x.values, array.coords[n].values)
        }
        for name, part in self.parts(array).items():
            self.dtypes[name] = np.result_type(
                self.dtypes.get(name, part.values.dtype), part.values
            )

    def parts(self, array: Labelled) -> dict[str | None, Plain]:
        """Return the labels by name, and the data under None, which no label can be called."""
        return {None: array.data, **{name: array.coords[name] for name in self.labels}}

    def make_room(self, table: Table) -> None:
        """A condition or a fold that has nothing is left out. Other gaps are NaN, or ""."""
        self.kept = [
            sorted(present) if name in ("condition", "fold") else list(range(len(ticks)))
            for (name, ticks), present in zip(table.ticks.items(), self.present, strict=True)
        ]
        self.index = [{old: new for new, old in enumerate(kept)} for kept in self.kept]
        whole = self.count == math.prod(map(len, self.kept)) * math.prod(
            map(len, self.ticks.values())
        )
        for name, part in self.parts(self.first).items():
            if name is not None and not self.varying & {name, *part.dims}:
                continue
            dims, dtype = tuple(self.ticks) if name is None else part.dims, self.dtypes[name]
            dtype = np.dtype(float) if dtype.kind in "biu" and not whole else dtype
            values = allocate((*map(len, self.kept), *(len(self.ticks[d]) for d in dims)), dtype)
            if not whole:
                gap = np.array("" if dtype.kind == "U" else np.nan, dtype)
                copy_into(values, np.broadcast_to(gap, values.shape))
            self.filled[name] = Plain(dims, values, part.attrs)

    def fill(self, place: Place, array: Labelled) -> None:
        at: Any = tuple(index[old] for index, old in zip(self.index, place, strict=True))
        for name, (dims, target, _) in self.filled.items():
            part = array.data if name is None else array.coords[name]
            if part.dims == dims and not self.varying & set(dims):
                copy_into(target[at] if dims else target[at[:-1]][at[-1] : at[-1] + 1], part.values)
                continue
            # An array without one of the dimensions is the same all along it.
            picks = [
                self.ticks[d].searchsorted(array.ticks(d))
                if d in self.varying and d in part.dims
                else np.arange(len(self.ticks[d]))
                for d in dims
            ]
            values = part.values.transpose([part.dims.index(d) for d in dims if d in part.dims])
            values = np.expand_dims(values, [i for i, d in enumerate(dims) if d not in part.dims])
            values = np.broadcast_to(values, [len(pick) for pick in picks])
            for block in blocks(values):
                cuts = zip(picks, [*block, *[slice(None)] * len(picks)], strict=False)
                target[at][np.ix_(*(pick[cut] for pick, cut in cuts))] = values[block]

    def joined(self, table: Table) -> DataArray:
        taken = {*table.ticks, *table.coords}

        def own(name: str) -> str:
            return name + "_label" * (name in taken)

        coords = {
            name: Plain((name,), np.array([ticks[index] for index in kept]), {})
            for (name, ticks), kept in zip(table.ticks.items(), self.kept, strict=True)
        } | dict(table.coords)
        for name, ticks in self.ticks.items():
            if name in self.named:
                coords[own(name)] = Plain((own(name),), np.array(ticks), self.named[name])

        def placed(name: str | None) -> Plain:
            part = self.filled.get(name) or self.labels[str(name)]
            leading = tuple(table.ticks) if name in self.filled else ()
            values = part.values if leading else np.array(part.values)
            return Plain((*leading, *map(own, part.dims)), values, part.attrs)

        coords |= {own(name): placed(name) for name in self.labels}
        return Labelled(self.first.name, placed(None), coords).array()


@stage("gathering the points")
def stack(table: Table, points: Points) -> dict[str, DataArray]:
    """Arrays of different sizes are padded."""
    stacks: dict[str, _Stack] = {}
    for place, arrays in points():
        for name, array in arrays.items():
            if name not in stacks:
                stacks[name] = _Stack(array)
            stacks[name].survey(place, array)
    for own in stacks.values():
        own.make_room(table)
    for place, arrays in points():
        for name, array in arrays.items():
            stacks[name].fill(place, array)
    return {name: own.joined(table) for name, own in stacks.items()}
