"""Paths into a document, which turn a complaint into an error with a file and a line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from neurosim.errors import InputError, Location, SettingError
from neurosim.spec.values import Text, Tree

# The mappings whose keys are the user's own names, and what each entry is called.
NAMED = {
    "layers": "layer",
    "connections": "connection",
    "phases": "phase",
    "conditions": "condition",
    "readouts": "readout",
    "figures": "figure",
}


@dataclass(frozen=True)
class Origin:
    """A place in a document. `origin / "key"` goes deeper, or stays if there is no such key."""

    value: Any
    where: Location
    subject: str = ""
    key: str = ""
    parameter: str = ""

    def __truediv__(self, step: str | int) -> Origin:
        parent = self.value
        if isinstance(parent, Tree) and isinstance(step, str) and step in parent:
            subject = self.subject
            if not subject and self.key in NAMED:
                subject = f'{NAMED[self.key]} "{step}"'
            elif not subject and step == "data":
                subject = step
            source = parent.from_parameter.get(step, "")
            return Origin(parent[step], parent.places[step], subject, step, source)
        if isinstance(parent, list) and isinstance(step, int) and step < len(parent):
            where = getattr(parent[step], "where", self.where)
            return Origin(parent[step], where, self.subject, self.key, self.parameter)
        return self

    def line(self, offset: int) -> Origin:
        """Return the place of one line of a block of text."""
        if not isinstance(self.value, Text) or self.value.where.line is None:
            return self
        start = self.value.where
        return Origin(None, Location(start.source, self.value.where.line + offset), self.subject)

    def error(self, message: str) -> InputError:
        subject = f"{self.subject}: " if self.subject else ""
        source = f" (The value comes from {self.parameter}.)" if self.parameter else ""
        return InputError(f"{subject}{message}{source}", self.where)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this place to any input error, raised in the block, that has none."""
        try:
            yield
        except InputError as error:
            if error.where:
                raise
            origin = self / error.setting if isinstance(error, SettingError) else self
            raise origin.error(error.message) from None
