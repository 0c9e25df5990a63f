"""The errors that users see."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

# Control characters but for tabs and line ends, and what is not Unicode text at all.
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out what a terminal would obey, and not show."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


@dataclass(frozen=True)
class Location:
    """Where a value was written: a line of a file, or an option such as `--set tau`."""

    source: Path | str
    line: int | None = None

    def __str__(self) -> str:
        source = self.source
        if isinstance(source, Path) and source.is_relative_to(Path.cwd()):
            source = source.relative_to(Path.cwd())
        return f"{source}:{self.line}" if self.line else str(source)


class NeurosimError(Exception):
    """The base of every error that neurosim raises on purpose."""

    exit_code = 1

    def __init__(self, message: str, where: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = where

    def __str__(self) -> str:
        text = f"{self.where}: {self.message}" if self.where else self.message
        return printable(re.sub(r"(?<!\S)(\S{400})\S+", r"\1…", text))


class InputError(NeurosimError, ValueError):
    """A spec, a data set or an option is wrong."""

    exit_code = 2


class SettingError(InputError):
    """One setting is wrong. A plugin raises it, and the core adds the file and the line."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(message)
        self.setting = setting

    def __reduce__(self) -> tuple[type[SettingError], tuple[str, str]]:
        return type(self), (self.setting, self.message)


class NothingToMeasure(InputError):
    """A readout has nothing to go on. In a fold, it is left out there with a note."""


class SimulationError(NeurosimError):
    """A run that was set up correctly failed, for instance by diverging."""


def closest(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a name is most likely a misspelling of."""
    # Comparing is slow, so a huge spec gets a worse hint and not a late one.
    by_folded = {choice.casefold()[-40:]: choice for choice in islice(choices, 500)}
    close = difflib.get_close_matches(name.casefold()[-40:], by_folded, n=1)
    return by_folded[close[0]] if close else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that helps to mend a wrong name."""
    known = sorted(set(choices))
    if close := closest(str(name), known):
        return f' Did you mean "{close}"?'
    if not known:
        return ""
    return f" Choose from: {', '.join(known[:20])}{', …' if len(known) > 20 else ''}."


def describe_shape(shape: Iterable[int]) -> str:
    return " × ".join(map(str, shape)) or "1"
