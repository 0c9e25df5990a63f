"""Tables for spreadsheets, and numbers for people."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Array
from neurosim.resources.memory import blocks, trimming
from neurosim.results.collection import FAILURES, Results

if TYPE_CHECKING:
    from xarray import DataArray


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(cell, str) and re.match(r"\s*([=+@]|-(?![0-9.]+$))", cell)
    return f"'{cell}" if formula else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # The byte-order mark is how Excel knows UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in chain([header], rows))


def _rows(array: DataArray) -> tuple[list[str], Iterator[list[object]]]:
    """Return the names of a number's coordinates, and those with its value at each point."""
    along = [
        (name, str(x.dims[0])) for name, x in array.coords.items() if x.dims[:1] == x.dims != ()
    ]
    along.sort(key=lambda pair: (array.dims.index(pair[1]), pair[0] != pair[1]))
    columns = [(array[name].values.tolist(), array.dims.index(axis)) for name, axis in along]
    rows = (
        [*(ticks[index[axis]] for ticks, axis in columns), value]
        for index, value in np.ndenumerate(array.values)
        if value == value and value != ""
    )
    return [str(name) for name, _ in along], rows


def write_readouts(results: Results, path: Path) -> None:
    """Write each readout's single numbers, one row for each number at each point."""
    if tables := {name: _rows(array) for name, array in results.numbers.items()}:
        rows = ([*row[:-1], name, row[-1]] for name, (_, own) in tables.items() for row in own)
        write_table(path, [*next(iter(tables.values()))[0], "readout", "value"], rows)


def write_failures(results: Results, path: Path) -> None:
    if FAILURES in results and (results[FAILURES] != "").any():
        header, rows = _rows(results[FAILURES])
        write_table(path, [*header, "reason"], rows)


def least_mean_most(values: Array) -> tuple[float, float, float]:
    """Summarise an array without its padding, and without reading all of it at once."""
    least, most, total, count = math.inf, -math.inf, 0.0, 0
    with trimming():
        for block in blocks(values):
            part = np.asarray(values[block], float)
            part = part[part == part]
            least, most = part.min(initial=least), part.max(initial=most)
            total, count = total + part.sum(), count + part.size
    return least, total / max(count, 1), most


def format_number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:.{digits}g}"
