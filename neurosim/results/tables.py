"""Tables for spreadsheets, and numbers for people."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from neurosim.arrays import Array
from neurosim.memory import blocks, trimming
from neurosim.results.collection import LEADING, Results


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(cell, str) and re.match(r"\s*([=+@]|-(?![0-9.]+$))", cell)
    return f"'{cell}" if formula else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # The byte-order mark is how Excel knows UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in [header, *rows])


def write_readouts(results: Results, path: Path) -> None:
    """Write each readout's single numbers, one row for each number at each point."""
    numbers = {n: a for n, a in results.items() if "/" not in n and set(a.dims) <= set(LEADING)}
    if not numbers:
        return
    dimensions = [str(name) for name in next(iter(numbers.values())).dims]
    rows = [
        [*(array[d].values[i].item() for d, i in zip(dimensions, index, strict=True)), name, value]
        for name, array in numbers.items()
        for index, value in np.ndenumerate(array.values)
        if not math.isnan(value)
    ]
    write_table(path, [*dimensions, "readout", "value"], rows)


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
