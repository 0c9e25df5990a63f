"""The errors that users see."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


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
        return f"{self.where}: {self.message}" if self.where else self.message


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


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that helps to mend a wrong name."""
    name, known = str(name), sorted(set(choices))
    by_folded = {choice.casefold(): choice for choice in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f' Did you mean "{by_folded[close[0]]}"?'
    if not known:
        return ""
    return f" Choose from: {', '.join(known[:20])}{', …' if len(known) > 20 else ''}."


def describe_shape(shape: Iterable[int]) -> str:
    return " × ".join(map(str, shape)) or "1"
