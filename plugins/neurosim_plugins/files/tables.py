"""Reading a table of labels as people and spreadsheets save it, and finding its files."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from neurosim import Array, InputError, read_text, suggest
from neurosim_plugins.files.folders import IMAGE_SUFFIXES, entries, readable
from neurosim_plugins.files.labels import label_name, label_values, renamed

_DELIMITERS = ",;\t|"
_FILE_COLUMNS = ("file", "filename", "file_name")
# A cell may hold a line break, but not one that is followed by an image's name.
_LATER_ROW = re.compile(rf"\n.*({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE)
_MAX_TITLE_ROWS = 100

# A row's line in the file, and its cells.
Row = tuple[int, list[str]]


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: a quote that opens here may not close: {error}."
        ) from None


def _header_and_rows(path: Path, file_columns: Sequence[str]) -> tuple[list[str], list[Row]]:
    """Find the header: the first row, under any separator, that has a column of files."""
    text, found = unicodedata.normalize("NFC", read_text(path)), []
    for delimiter in _DELIMITERS:
        rows = _rows(path, text, delimiter)
        for _, cells in islice(rows, _MAX_TITLE_ROWS):
            if any(label_name(cell) in file_columns for cell in cells):
                found.append(([label_name(cell) for cell in cells], rows))
                break
    if not found:
        raise InputError(
            f'{path} needs a header row with a column called "{file_columns[0]}". If the column '
            "of files has another name, give the data columns: {file: THAT NAME}."
        )
    header, rows = max(found, key=lambda table: len(table[0]))
    return header, list(rows)


def _columns(path: Path, columns: Mapping[str, str]) -> tuple[dict[str, list[str]], list[int]]:
    """Return the cells of each column under its label's name, and the line of each row."""
    wanted = [label_name(old) for new, old in columns.items() if label_name(new) == "file"]
    file_columns = wanted or _FILE_COLUMNS
    header, rows = _header_and_rows(path, file_columns)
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
    found = {name: [cells[i] for _, cells in rows] for i, name in enumerate(header) if name}
    files = {} if wanted else {"file": next(name for name in file_columns if name in header)}
    return renamed(found, {**files, **columns}, str(path)), [line for line, _ in rows]


def _folded(name: str) -> str:
    return readable(name).casefold()


def _located(table: Path, names: Sequence[str], lines: Sequence[int]) -> list[Path]:
    @cache
    def spellings(folder: Path) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in entries(folder) if os.path.isdir(folder) else ():  # noqa: PTH112
            found.setdefault(_folded(entry.name), []).append(entry.name)
        return found

    def respelled(name: str, where: str) -> Path:
        """Find a file as Windows and macOS would, whatever its letter case and form of accents."""
        path = table.parent
        for part in Path(name).parts:
            found = [part] if os.path.lexists(path / part) else spellings(path).get(_folded(part))
            if not found:
                hint = suggest(part, [readable(x[0]) for x in spellings(path).values()])
                hint = hint if "Did you" in hint else ""
                if re.match(r"[A-Za-z]:/", name):
                    hint = " Give paths from the table's own folder."
                elif not part.isascii():
                    hint += ' If its letters look wrong, save the table as "CSV UTF-8".'
                raise InputError(f'{where}: "{name}" does not exist.{hint}')
            if len(found) > 1:
                raise InputError(f'{where}: "{name}" could be {" or ".join(sorted(found))}.')
            path /= found[0]
        return path

    paths: list[Path] = []
    alike: dict[str, list[int]] = {}
    for name, line in zip(names, lines, strict=True):
        if not name:
            raise InputError(f"{table}:{line}: this row has labels but no file.")
        path = table.parent / name
        # Unlike `Path.exists`, this takes a name that is too long for one that is missing.
        if not os.path.exists(path):  # noqa: PTH110
            path = respelled(name, f"{table}:{line}")
        for index in (earlier := alike.setdefault(_folded(os.path.normpath(path)), [])):
            if path.exists() and path.samefile(paths[index]):
                raise InputError(
                    f'{table}:{line}: "{name}" is listed twice, first on line {lines[index]}.'
                )
        earlier.append(len(paths))
        paths.append(path)
    return paths


def read_table(table: Path, columns: Mapping[str, str]) -> tuple[list[Path], dict[str, Array]]:
    """Return the files that a table lists, and their labels."""
    cells, lines = _columns(table, columns)
    names = [name.replace("\\", "/") for name in cells.pop("file")]
    labels = {
        name: label_values(name, column, lambda index: f"{table}:{lines[index]}")
        for name, column in cells.items()
    }
    return _located(table, names, lines), {"file": np.array(names)} | labels
