"""Reading and writing YAML, keeping the line that each value came from."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from neurosim.arrays import as_file
from neurosim.errors import InputError, Location
from neurosim.texts import read_text

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 40
# A longer array from Python becomes a file.
_WRITTEN_OUT = 1000

# `010` stays text, since it is more often a label than ten; `on` and `no` are names.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{3})*)")
_FLOAT = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


_copies: ContextVar[Mapping[Any, Path]] = ContextVar("copies")


@contextmanager
def relocating(copies: Mapping[Path, Path]) -> Iterator[None]:
    """In the block, paths that were resolved on another machine lead to copies on this one."""
    token = _copies.set(copies)
    try:
        yield
    finally:
        _copies.reset(token)


class Text(str):
    """A string that knows where it was written."""

    where: Location
    absolute: Path | None = None

    @classmethod
    def at(cls, value: str, where: Location) -> Text:
        text = cls(value)
        text.where = where
        return text

    def as_path(self) -> Path:
        """Resolve against the file that holds it. `dump` then writes the absolute path."""
        if copy := _copies.get({}).get(self.absolute):
            return copy
        source = self.where.source
        folder = source.parent if isinstance(source, Path) else Path.cwd()
        self.absolute = (folder / Path(self).expanduser()).resolve()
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


def adopt(value: Any, where: Location) -> Any:
    """Copy Python values as those of a document. What is new was written at `where`."""
    if isinstance(value, Text) or type(value) in (int, float):
        return value
    if isinstance(value, Mapping):
        tree = Tree(getattr(value, "where", where) if isinstance(value, Tree) else where)
        places = value.places if isinstance(value, Tree) else {}
        for key, item in value.items():
            tree.put(str(key), adopt(item, where), places.get(key, where))
        return tree
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        large = array.size > _WRITTEN_OUT and array.dtype.kind in "biuf"
        return adopt(as_file(array) if large else array.tolist(), where)
    if isinstance(value, list | tuple | range):
        return [adopt(item, where) for item in value]
    if isinstance(value, str | Path):
        return Text.at(str(value), where)
    if value is None or isinstance(value, int | float):
        return value
    raise InputError(f"a {type(value).__name__} cannot be written in YAML.", where)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def _plain_value(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    """Builds values from the parser's events. No tag is followed, so no code can run."""

    def __init__(self, text: str, source: Path | str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.SafeLoader)
        self.source = source
        self.anchors: dict[str, tuple[object, int, int]] = {}
        self.count = 0
        self.deepest = 0

    def locate(self, mark: Any, offset: int = 0) -> Location:
        line = mark.line + 1 + offset if isinstance(self.source, Path) else None
        return Location(self.source, line)

    def document(self) -> object:
        values = [
            self.value(next(self.events), 0)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        values = [value for value in values if value is not None]
        if len(values) > 1:
            raise InputError("holds several documents; remove the `---`.", Location(self.source))
        return values[0] if values else None

    def grow(self, count: int, depth: int, where: Location) -> None:
        self.count += count
        self.deepest = max(self.deepest, depth)
        if self.count > MAX_VALUES:
            raise InputError(f"holds over {MAX_VALUES:,} values, counting aliases.", where)
        if depth > MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} deep.", where)

    def value(self, event: Any, depth: int) -> object:
        where = self.locate(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f'no anchor "&{event.anchor}" is complete before here.', where)
            value, count, height = self.anchors[str(event.anchor)]
            self.grow(count, depth + height, where)
            return copy.deepcopy(value)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(f'tags such as "{event.tag}" are not allowed.', where)
        count_before, deepest_before, self.deepest = self.count, self.deepest, 0
        self.grow(1, depth, where)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_value(event.value)
            if isinstance(value, str):
                value = Text.at(value, self.locate(event.start_mark, event.style in ("|", ">")))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self.children()]
        else:
            value = self.mapping(where, depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - count_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, where: Location, depth: int) -> Tree:
        tree = Tree(where)
        for event in self.children():
            place = self.locate(event.start_mark)
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError("a key must be a plain name.", place)
            if event.value in tree:
                first = tree.places[event.value]
                raise InputError(f'duplicate key "{event.value}", first at {first}.', place)
            tree.put(event.value, self.value(next(self.events), depth + 1), place)
        merged = tree.pop("<<", [])
        others = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(other, Tree) for other in others):
            raise InputError('"<<" merges mappings only.', tree.places["<<"])
        whole = Tree(where)
        for part in [*reversed(others), tree]:
            for key, value in part.items():
                whole.put(key, value, part.places[key])
        return whole


def parse(text: str, source: Path | str) -> Any:
    builder = _Builder(text, source)
    try:
        return builder.document()
    except yaml.MarkedYAMLError as error:
        problem = f"not valid YAML: {error.problem}"
        if "'\\t'" in problem:
            problem = "a tab is used to indent or to separate; YAML needs spaces"
        elif error.context_mark:
            problem += f" ({error.context}, from line {error.context_mark.line + 1})"
        raise InputError(f"{problem}.", builder.locate(error.problem_mark)) from None
    except yaml.YAMLError:
        raise InputError("is not YAML: it holds control characters.", Location(source)) from None


def read(path: Path) -> Tree:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES:,} bytes.", Location(path))
    tree = parse(read_text(path), path)
    if not isinstance(tree, Tree):
        raise InputError("must hold keys and values, such as `model:`.", Location(path, 1))
    return tree


def first_value(path: Path, key: str) -> str:
    """Return the text under a key. If that comes first, the rest of the file is not parsed."""
    events = yaml.parse(read_text(path), Loader=yaml.SafeLoader)
    texts = (event.value for event in events if isinstance(event, yaml.ScalarEvent))
    return str(next(texts, "") if next(texts, "") == key else read(path).get(key, ""))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: Any) -> yaml.ScalarNode:
    value = str(getattr(text, "absolute", None) or text)
    style = "|" if "\n" in value else None if isinstance(_plain_value(value), str) else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", value, style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Text, _represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def dump(tree: Tree) -> str:
    """Write YAML that reads back as the same values, from any folder."""
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def one_line(value: Any) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": MAX_BYTES}
    return str(yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)).strip()[1:-1]
