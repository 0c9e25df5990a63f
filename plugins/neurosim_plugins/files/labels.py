"""Reading a table of labels as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

import numpy as np

from neurosim import Array, InputError, read_text
from neurosim_plugins.files.images import SUFFIXES

_DELIMITERS = ",;\t|"
_FILE_COLUMNS = ("file", "filename", "file_name")
# A leading zero, as in the identity 010, keeps a label as text unless it has a sign.
_NUMBER = re.compile(r"(?:[-+][0-9]+|0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
# A cell may hold a line break, but not one that is followed by an image's name.
_LATER_ROW = re.compile(rf"\n.*({'|'.join(map(re.escape, SUFFIXES))})\b", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "nan", "#n/a", "null"}

Row = tuple[int, list[str]]


def _name(cell: str) -> str:
    return "_".join(cell.casefold().split())


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for row in reader:
        rows.append((line, [cell.strip() for cell in row]))
        line = reader.line_num + 1
    return [(line, cells) for line, cells in rows if any(cells)]


def _table(path: Path) -> tuple[list[str], list[Row]]:
    """Find the header: the first row, under any separator, that has a column of files."""
    text = read_text(path)
    found = []
    for delimiter in _DELIMITERS:
        try:
            rows = _rows(text, delimiter)
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from None
        for index, (_, cells) in enumerate(rows):
            if any(_name(cell) in _FILE_COLUMNS for cell in cells):
                found.append(([_name(cell) for cell in cells], rows[index + 1 :]))
                break
    if not found:
        raise InputError(f'{path} needs a header row with a column called "file".')
    return max(found, key=lambda table: len(table[0]))


def _column(path: Path, name: str, cells: dict[int, str]) -> Array:
    """Return numbers if every cell that is filled holds one, and text otherwise."""
    plain = {
        line: re.sub(r"\s*(°|º|deg|degrees)$", "", cell.replace("−", "-"))
        for line, cell in cells.items()
        if cell.casefold() not in _MISSING
    }
    if not plain or not all(_NUMBER.fullmatch(cell) for cell in plain.values()):
        return np.array(list(cells.values()))
    commas = {line: cell for line, cell in plain.items() if "," in cell}
    if commas and all(
        re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", cell) for cell in commas.values()
    ):
        line, cell = next(iter(commas.items()))
        raise InputError(
            f'{path}:{line}: the {name} "{cell}" could be a decimal or in thousands. '
            f'Write "{cell.replace(",", ".")}" or "{cell.replace(",", "")}".'
        )
    numbers = np.array([float(plain.get(line, "nan").replace(",", ".")) for line in cells])
    # The identities 1.1 and 1.10 are two people.
    if name == "identity" and len(set(plain.values())) > len(set(numbers[numbers == numbers])):
        return np.array(list(cells.values()))
    whole = np.all(np.abs(numbers) < 2**53) and np.all(numbers % 1 == 0)
    return numbers.astype(np.int64) if whole else numbers


def read_labels(path: Path) -> tuple[dict[str, Array], list[int]]:
    """Return the columns, and the line of each row."""
    header, rows = _table(path)
    files = next(header.index(name) for name in _FILE_COLUMNS if name in header)
    header[files] = "file"
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f'{path} has two columns called "{name}".')
    if not rows:
        raise InputError(f"{path} lists no files.")
    for line, cells in rows:
        if any(_LATER_ROW.search(cell) for cell in cells):
            raise InputError(
                f"{path}:{line}: a quote opens in this row, and swallows the next rows."
            )
        if any(cells[len(header) :]):
            raise InputError(f"{path}:{line}: this row has more cells than the header has names.")
        cells += [""] * (len(header) - len(cells))
        if not cells[files]:
            raise InputError(f"{path}:{line}: this row has labels but no file.")
    columns = {
        name: {line: cells[i] for line, cells in rows} for i, name in enumerate(header) if name
    }
    names = np.array(list(columns.pop("file").values()))
    labels = {name: _column(path, name, cells) for name, cells in columns.items()}
    return {"file": names} | labels, [line for line, _ in rows]
