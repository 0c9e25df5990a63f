"""Reading and writing YAML, keeping the line that each value came from."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from neurosim.errors import InputError, Location
from neurosim.reading.texts import read_text
from neurosim.spec.limits import MAX_BYTES, TOO_DEEP, Tally
from neurosim.spec.values import Text, Tree, adopt, checked_text

# `010` stays text, since it is more often a label than ten; `on` and `no` are names.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{3}){0,10})")
_FLOAT = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_WORDS_FOR_NUMBERS = {".inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_TEXT_TAG = "tag:yaml.org,2002:str"


def _plain_value(text: str) -> object:
    if (word := text.lower()) in _WORDS:
        return _WORDS[word]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS_FOR_NUMBERS.get(word, text)


def _events(text: str) -> Iterator[Any]:
    # PyYAML's parser in Python would take seconds to reach the limit on values.
    events: Iterator[Any] = yaml.parse(text.encode(errors="surrogatepass"), yaml.CSafeLoader)
    return events


class _Builder:
    """Builds values from the parser's events. No tag is followed, so no code can run."""

    def __init__(self, text: str, source: Path | str, tally: Tally) -> None:
        self.events, self.source, self.tally = _events(text), source, tally
        self.anchors: dict[str, object] = {}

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

    def value(self, event: Any, depth: int) -> object:
        where = self.locate(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f'no anchor "&{event.anchor}" is complete before here.', where)
            return adopt(self.anchors[str(event.anchor)], where, self.tally, depth)
        if event.tag not in (None, _TEXT_TAG):
            raise InputError(f'tags such as "{event.tag}" are not allowed.', where)
        self.tally.add_value(depth, where)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_value(event.value)
            if isinstance(value, str):
                value = Text.at(value, self.locate(event.start_mark, event.style in ("|", ">")))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self.children()]
        else:
            value = self.mapping(where, depth)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, where: Location, depth: int) -> Tree:
        own, merged = Tree(where), list[Any]()
        for event in self.children():
            place = self.locate(event.start_mark)
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError("a key must be a plain name.", place)
            if (key := checked_text(event.value, place)) in own:
                raise InputError(f'duplicate key "{key}", first at {own.places[key]}.', place)
            if event.anchor:
                self.anchors[event.anchor] = Text.at(key, place)
            value = self.value(next(self.events), depth + 1)
            if key != "<<" or event.style:
                own.put(key, value, place)
                continue
            others = value if isinstance(value, list) else [value]
            if not all(isinstance(other, Tree) for other in others):
                raise InputError('"<<" merges mappings only.', place)
            merged += reversed(others)
        whole = Tree(where)
        for part in [*merged, own]:
            whole |= part
            whole.places |= part.places
        return whole


def _problem(error: yaml.MarkedYAMLError, text: str) -> str:
    lines = text.splitlines()[error.problem_mark.line :] if error.problem_mark else []
    if lines and re.match(r"[ -]*\t", lines[0]):
        return "a tab is used to indent; YAML needs spaces."
    if "nesting depth" in str(error.problem):
        # The parser looks ahead, so it may meet its own limit before we meet ours.
        return TOO_DEEP
    start = error.context_mark
    context = f" ({error.context}, from line {start.line + 1})" if start else ""
    return f"not valid YAML: {error.problem}{context}."


def parse(text: str, source: Path | str, tally: Tally | None = None) -> Any:
    builder = _Builder(text, source, tally or Tally())
    try:
        return builder.document()
    except yaml.MarkedYAMLError as error:
        raise InputError(_problem(error, text), builder.locate(error.problem_mark)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode(errors="surrogatepass").count(b"\n", 0, error.position) + 1
        where = Location(source, line if isinstance(source, Path) else None)
        raise InputError("is not YAML: it holds control characters.", where) from None


def parse_mapping(text: str, source: Path | str, tally: Tally | None = None) -> Tree:
    if not isinstance(tree := parse(text, source, tally), Tree):
        raise InputError("must hold keys and values, such as `model:`.", Location(source, 1))
    return tree


def read(path: Path, tally: Tally | None = None) -> Tree:
    """Read a file. Those that make one experiment share a `tally`."""
    tally = tally or Tally()
    tally.add_text(path.stat().st_size, Location(path))
    return parse_mapping(read_text(path), path, tally)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: Any) -> yaml.ScalarNode:
    value = str(getattr(text, "absolute", None) or text)
    style = "|" if "\n" in value else None if isinstance(_plain_value(value), str) else "'"
    # YAML reads these two as line breaks unless they are escaped.
    style = '"' if re.search("[\u2028\u2029]", value) else style
    return dumper.represent_scalar(_TEXT_TAG, value, style)


def _represent_list(dumper: _Dumper, items: list[Any]) -> yaml.SequenceNode:
    numbers = all(isinstance(item, int | float) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, numbers or None)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Text, _represent_text)
_Dumper.add_representer(list, _represent_list)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def dump(tree: Tree) -> str:
    """Write YAML that reads back as the same values, from any folder."""
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def one_line(value: Any) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": MAX_BYTES}
    return str(yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)).strip()[1:-1]
