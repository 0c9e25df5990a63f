"""Labels from the names of files, by a pattern such as {identity}_{pose}.png."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from neurosim import Array, SettingError
from neurosim_plugins.files.folders import is_image, readable
from neurosim_plugins.files.labels import is_number, label_name, label_values

_PART = re.compile(r"\{(?P<label>\w[\w ]*)(?P<number>:number)?\}|\*|(?P<text>[^{}*]+)")
_MAX_PARTS = 40

# The values that one reading of a name gives the labels.
Reading = tuple[str, ...]


@dataclass(frozen=True)
class _Part:
    """Fixed text, a label's value, or neither: a `*`."""

    text: str = ""
    label: str = ""
    numeric: bool = False


def _fault(message: str) -> SettingError:
    return SettingError("pattern", message)


def _without_ending(name: str) -> str:
    return name.rpartition(".")[0] if is_image(name) or name.endswith(".*") else name


class Pattern:
    def __init__(self, text: str) -> None:
        self.text = text
        bare = _without_ending(readable(text).replace("\\", "/"))
        if odd := _PART.sub("", bare):
            raise _fault(
                f'the pattern "{text}" has a "{odd[0]}" that is not part of a {{label}} or a '
                "{label:number}."
            )
        self.parts = [
            _Part(x["text"] or "", label_name(x["label"] or ""), bool(x["number"]))
            for x in _PART.finditer(bare)
        ]
        self.fields = [part for part in self.parts if part.label]
        self.depth = bare.count("/") + 1
        labels = [part.label for part in self.fields]
        if not labels or len(self.parts) > _MAX_PARTS:
            raise _fault(
                f"a pattern needs a label in braces, as in {{identity}}_{{pose}}.png, and may have "
                f"up to {_MAX_PARTS} parts."
            )
        if len({*labels, "file"}) <= len(labels):
            raise _fault(f'the labels of "{text}" must differ, and none may be called "file".')

    def _readings(self, name: str) -> list[Reading]:
        """Return up to two ways to read a name. Each part is tried once at each place."""

        @cache
        def rest(index: int, start: int) -> list[Reading]:
            if index == len(self.parts):
                return [()] if start == len(name) else []
            part = self.parts[index]
            if part.text:
                end = start + len(part.text)
                return rest(index + 1, end) if name[start:end].lower() == part.text.lower() else []
            found: dict[Reading, None] = {}
            last = (name + "/").index("/", start)
            for end in range(start + bool(part.label), last + 1):
                later = rest(index + 1, end)
                if later and (not part.numeric or is_number(name[start:end])):
                    own = (name[start:end].strip(),) if part.label else ()
                    found |= dict.fromkeys(own + reading for reading in later)
                    if len(found) > 1:
                        break
            return list(found)[:2]

        return rest(0, 0)

    def _read(self, file: str) -> Reading:
        tail = "/".join(PurePosixPath(file).parts[-self.depth :])
        readings = self._readings(_without_ending(tail))
        if not readings:
            raise _fault(f'"{file}" does not fit the pattern "{self.text}".')
        if len(readings) > 1:
            label, one, other = next(
                (part.label, one, other)
                for part, one, other in zip(self.fields, *readings, strict=True)
                if one != other
            )
            raise _fault(
                f'"{file}" fits the pattern "{self.text}" in two ways: its {label} could be '
                f'"{one}" or "{other}". Mark the labels that are numbers, as in {{pose:number}}, '
                "spell out more of the name, or write a labels.csv."
            )
        return readings[0]

    def labels(self, files: Sequence[str]) -> dict[str, Array]:
        columns = zip(*map(self._read, files), strict=True)
        return {
            part.label: label_values(part.label, cells, files.__getitem__, part.numeric)
            for part, cells in zip(self.fields, columns, strict=True)
        }
