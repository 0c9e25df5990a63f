"""The results of a study: labelled arrays, headline numbers, and claims."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.errors import InputError, suggest
from neurosim.spec.study import NO_FOLD

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataArray, Dataset

# The dimensions of the table of points, in the order in which they lead an array.
# Swept keys follow them.
LEADING = ("condition", "seed", "fold")
# In a sweep, why each point failed, or "".
FAILURES = "sweep/failure"


def first_finished(arrays: Mapping[str, DataArray]) -> dict[str, Any]:
    """Return the first swept values at which the fewest points failed."""
    if FAILURES not in arrays:
        return {}
    failed = arrays[FAILURES] != ""
    failed = failed.sum([name for name in failed.dims if name in LEADING])
    place = np.unravel_index(failed.values.argmin(), failed.shape)
    return {
        str(name): failed[name].values[i].item() for name, i in zip(failed.dims, place, strict=True)
    }


def over_folds(array: DataArray) -> DataArray:
    """Return the fold that holds nothing out or, for a held-out measure, the mean of the folds."""
    if "fold" not in array.dims:
        return array
    if NO_FOLD in array["fold"].values:
        return array.sel(fold=NO_FOLD, drop=True)
    return array.mean("fold", keep_attrs=True)


class MissingResult(InputError, KeyError):
    """No array has this name."""


@dataclass(frozen=True)
class Headline:
    name: str
    value: float
    # The standard deviation over seeds, if there are several.
    spread: float | None
    label: str
    condition: str | None
    paper: str | None


@dataclass(frozen=True)
class Claim:
    that: str
    says: str
    holds: bool
    values: Mapping[str, float]


class Arrays(Mapping[str, "DataArray"]):
    def __init__(self, arrays: dict[str, DataArray]) -> None:
        self._arrays = arrays

    def __getitem__(self, name: str) -> DataArray:
        if name not in self._arrays:
            raise MissingResult(f'there is no result "{name}".{suggest(str(name), self._arrays)}')
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


class Results(Arrays):
    """A mapping from names to `xarray.DataArray`s.

    A recording is `phase/layer.variable`, a readout's output is `readout.output`, and a
    parameter's value at each point is `parameters/name`.
    """

    def __init__(
        self,
        arrays: dict[str, DataArray],
        headlines: Sequence[Headline],
        claims: Sequence[Claim],
        notes: Sequence[str],
        about: Mapping[str, Any],
        experiment: str,
    ) -> None:
        super().__init__(arrays)
        self.headlines, self.claims, self.notes = list(headlines), list(claims), list(notes)
        self.about, self.experiment = about, experiment

    @property
    def summary(self) -> dict[str, float]:
        """The headline numbers: means over seeds, of the first condition unless one is named."""
        return {headline.name: headline.value for headline in self.headlines}

    @property
    def swept(self) -> list[str]:
        """The dimensions of the sweep."""
        return list(self.about.get("sweep", ()))

    @property
    def numbers(self) -> dict[str, DataArray]:
        """The readouts' results that are one number at each point."""
        leading = {*LEADING, *self.swept}
        return {name: x for name, x in self.items() if "/" not in name and leading >= set(x.dims)}

    def dataset(self) -> Dataset:
        """Return the readouts' numbers at all points, and why any point failed."""
        from xarray import Dataset, align

        arrays = self.numbers
        if FAILURES in self:
            taken = "failure" in {*arrays, *self[FAILURES].coords}
            arrays[FAILURES if taken else "failure"] = self[FAILURES]
        return Dataset(dict(zip(arrays, align(*arrays.values(), join="outer"), strict=True)))

    def at(self, swept: Mapping[str, Any]) -> Results:
        """Return the results at some swept values, without those dimensions."""
        if not swept:
            return self
        arrays = {name: array.sel(swept, drop=True) for name, array in self.items()}
        about = {**self.about, "sweep": [name for name in self.swept if name not in swept]}
        return Results(arrays, self.headlines, self.claims, self.notes, about, self.experiment)

    @property
    def figures(self) -> Mapping[str, Figure]:
        """The Matplotlib figures, by name. Each is drawn when it is asked for."""
        from neurosim.results.notebook import Figures

        return Figures(self)

    def _repr_html_(self) -> str:
        from neurosim.results.notebook import as_html

        return as_html(self)

    def under(self, conditions: Sequence[str]) -> Results:
        """Return the same results with only some conditions, in the order given."""
        arrays = {}
        for name, array in self.items():
            if present := [c for c in conditions if c in array.coords["condition"].values]:
                arrays[name] = array.sel(condition=present)
        return Results(arrays, self.headlines, self.claims, self.notes, self.about, self.experiment)

    def __repr__(self) -> str:
        lines = [f"<neurosim.Results of {self.about['name']}>"]
        for name, array in self.items():
            if not name.startswith("parameters/"):
                lines.append(f"  {name} ({', '.join(f'{d}: {n}' for d, n in array.sizes.items())})")
        lines += [f"  summary: {name} = {value:.4g}" for name, value in self.summary.items()]
        return "\n".join([*lines, *(f"  note: {note}" for note in self.notes)])
