"""Reading text files, and tables of numbers, as editors and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosim.errors import InputError

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?|[-+]?(nan|inf)", re.I)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
# How Excel's files begin, whatever they are called.
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")

Row = tuple[int, list[str]]


def read_text(path: Path) -> str:
    """Read a text file in whichever encoding an editor or a spreadsheet saved it."""
    from charset_normalizer import from_bytes

    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if content.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a workbook or an archive, not text. Save it as UTF-8 text.")
    # In order of trust. Left to rank them itself, the library misjudges files as short as ours.
    encodings = ["utf_8", "utf_16", "cp1252"]
    if not (readings := from_bytes(content, cp_isolation=encodings, threshold=1)):
        raise InputError(f"{path} is not a text file. Save it as UTF-8.")
    return str(max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset))


def _cells(path: Path) -> list[Row]:
    lines = read_text(path).replace("−", "-").splitlines()
    lines = ["" if line.lstrip().startswith("#") else line for line in lines]
    last = next((line for line in reversed(lines) if re.search("[0-9]", line)), "")
    # A comma comes last, since beside any other separator it is a decimal one.
    separator = next((s for s in ";\t|" if s in last), None)
    if separator is None:
        spaced = re.search(r"[0-9] +[-+.0-9]", last) or "," not in last
        separator = " " if spaced else ","
    trimmed = (line.strip(" ") for line in lines)
    try:
        rows = list(csv.reader(trimmed, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None
    cells = [(line, [cell.strip() for cell in row]) for line, row in enumerate(rows, start=1)]
    return [(line, row) for line, row in cells if any(row)]


def _is_header(cells: list[str]) -> bool:
    """A title or a header has words, or an empty corner above the names of the rows."""
    return not cells[0] or not any(map(_NUMBER.fullmatch, cells))


def read_numbers(path: Path) -> NDArray[Any]:
    """Read a matrix, without any title, header, or column of names."""
    rows = _cells(path)
    while rows and not any(cells[0] for _, cells in rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    named, header = False, list[str]()
    while rows and _is_header(rows[0][1]):
        header = rows.pop(0)[1]
        named = not header[0]
    if not rows:
        raise InputError(f"{path} holds no numbers.")
    # R leaves the corner out, and numbers the rows.
    numbered = [cells[0] for _, cells in rows] == [str(row + 1) for row in range(len(rows))]
    named |= numbered and 0 < len(header) == len(rows[0][1]) - 1
    if named or not any(_NUMBER.fullmatch(cells[0]) for _, cells in rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    width = max(len(cells) - [*map(bool, cells[::-1]), True].index(True) for _, cells in rows)
    for line, cells in rows:
        cells[:] = (cells + [""] * width)[:width]
        if not all(map(_NUMBER.fullmatch, cells)):
            column, cell = next((i, c) for i, c in enumerate(cells) if not _NUMBER.fullmatch(c))
            found = f'"{cell}", not a number' if cell else "missing"
            raise InputError(f"{path}:{line}: value {column + 1} of {width} is {found}.")
    commas = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if commas and all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise InputError(f'{path}:{line}: "{cell}" could be a decimal or in thousands. Use points.')
    return np.array([[float(cell.replace(",", ".")) for cell in cells] for _, cells in rows])
