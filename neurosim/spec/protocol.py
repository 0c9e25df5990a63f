"""The spec of what a phase, or a segment of each stimulus, does to the circuit."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from neurosim.spec.fields import Name, Several, Spec, Time


class Clamp(Spec):
    shorthand = "to"

    to: str
    where: str = "1"


class Lesion(Spec):
    shorthand = "of"

    of: str
    where: str = "1"


class Changes(Spec):
    parameters: dict[Name, Any] = Field(default_factory=dict, alias="set")
    clamp: dict[str, Clamp] = Field(default_factory=dict)
    lesion: Several[Lesion] = ()


class Segment(Changes):
    shorthand = "duration"

    duration: Time
    stimulus: bool = True
