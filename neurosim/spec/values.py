"""The values of a document, which know where they were written."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.errors import UNPRINTABLE, InputError, Location
from neurosim.reading.arrays import as_file
from neurosim.spec.limits import Tally

# A longer array from Python becomes a file.
_WRITTEN_OUT = 1000

_copies: ContextVar[Mapping[Any, Path]] = ContextVar("copies")


@contextmanager
def relocating(copies: Mapping[Path, Path]) -> Iterator[None]:
    """In the block, paths that were resolved on another machine lead to copies on this one."""
    token = _copies.set(copies)
    try:
        yield
    finally:
        _copies.reset(token)


def checked_text(text: str, where: Location) -> str:
    """Refuse what no file, figure or terminal could show as it is."""
    if found := UNPRINTABLE.search(text):
        shown = text[max(found.start() - 40, 0) : found.end() + 20]
        raise InputError(f'"{shown}" holds a control character, or is not Unicode.', where)
    return text


class Text(str):
    """A string that knows where it was written."""

    where: Location
    # Where it leads, once it has been used as a path. That is what `dump` then writes.
    absolute: Path | None = None

    @classmethod
    def at(cls, value: str, where: Location) -> Text:
        text = cls(checked_text(value, where))
        text.where = where
        return text

    def as_path(self) -> Path:
        """Resolve against the file that holds it."""
        if copy := _copies.get({}).get(self.absolute):
            return copy
        source = self.where.source
        folder = source.parent if isinstance(source, Path) else Path.cwd()
        path = (folder / Path(self).expanduser()).resolve()
        self.absolute = Path(checked_text(str(path), self.where))
        return self.absolute

    def __deepcopy__(self, memo: dict[int, object]) -> Text:
        return self


class Tree(dict[str, Any]):
    """A mapping that knows where each key was written, and which parameter gave its value."""

    def __init__(self, where: Location) -> None:
        super().__init__()
        self.where = where
        self.places: dict[str, Location] = {}
        self.from_parameter: dict[str, str] = {}

    def put(self, key: str, value: object, where: Location) -> None:
        self[key] = value
        self.places[key] = where


def adopt(value: Any, where: Location, tally: Tally | None = None, depth: int = 0) -> Any:
    """Copy Python values as those of a document. What is new was written at `where`."""
    tally = tally or Tally()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        large = array.size > _WRITTEN_OUT and array.dtype.kind in "biuf"
        value = as_file(array) if large else array.tolist()
    tally.add_value(depth, where)
    if isinstance(value, str | Path):
        text = value if isinstance(value, Text) else Text.at(str(value), where)
        tally.add_text(len(text), where)
        return text
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError("a number is too large.", where)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        tree = Tree(value.where if isinstance(value, Tree) else where)
        places = value.places if isinstance(value, Tree) else {}
        for key, item in value.items():
            name = key if key in places else checked_text(str(key), where)
            tally.add_text(len(name), where)
            tree.put(name, adopt(item, where, tally, depth + 1), places.get(key, where))
        return tree
    if isinstance(value, list | tuple | range):
        return [adopt(item, where, tally, depth + 1) for item in value]
    raise InputError(f"a {type(value).__name__} cannot be written in YAML.", where)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value
