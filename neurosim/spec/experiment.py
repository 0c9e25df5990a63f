"""The spec of an experiment: its phases, and what is made of the recordings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    InstanceOf,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from neurosim.errors import InputError, SettingError
from neurosim.extending.kinds import Figure, Readout
from neurosim.spec.data import Data, Part, Selection
from neurosim.spec.fields import (
    ConditionName,
    Count,
    ExistingPath,
    Name,
    Several,
    Spec,
    Time,
    Title,
)
from neurosim.spec.model import Method, Model
from neurosim.spec.protocol import Changes, Segment
from neurosim.spec.slots import Slot


class Shown(Selection):
    shorthand = "part"

    part: Part | None = None


class Sequences(Spec):
    by: Several[str] = ()
    along: str | None = None
    direction: Literal["forward", "backward", "either"] = "forward"
    pieces: Count = 1


class Units(Spec):
    shorthand = "at"

    # Each a flat index, or a place along each axis.
    at: Several[Several[NonNegativeInt]] = ()
    spread: Count | None = None

    @model_validator(mode="after")
    def _picks_one_way(self) -> Self:
        if bool(self.at) == bool(self.spread) or () in self.at:
            raise InputError('"units" is a list, such as [0, 5], or a count, as {spread: 10}.')
        return self


class Record(Spec):
    shorthand = "of"

    of: str
    period: Time | None = None
    units: Units | None = None
    keep: bool = True


class Calibration(Spec):
    parameter: str
    measure: str
    target: float
    between: tuple[float, float]
    tolerance: PositiveFloat = 0.03
    stimuli: PositiveInt = 32
    out_of_reach: Literal["fail", "nearest"] = "fail"

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.between[0] >= self.between[1]:
            raise SettingError("between", '"between" must give a low value, then a higher one.')
        return self


class Phase(Changes):
    duration: Time | None = None
    steps: Count | None = None
    segments: dict[Title, Segment] = Field(default_factory=dict)
    carry: bool = False
    until: str | None = None
    tolerance: PositiveFloat = 1e-6
    stimuli: Shown = Shown.model_construct()
    sequences: Sequences | None = None
    epochs: Count = 1
    order: Literal["shuffled", "given"] = "shuffled"
    learn: Several[str] = ()
    record: Several[Record] = ()
    period: Time | None = None
    calibrate: Calibration | None = None

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.duration and self.steps:
            raise SettingError("steps", 'give "duration" or "steps", not both.')
        if self.segments and (self.duration or self.steps or self.until == "steady"):
            raise SettingError(
                "segments", 'the segments give the length: drop "duration", "steps" or "steady".'
            )
        if not (self.duration or self.steps or self.until or self.segments):
            raise InputError('needs "duration", "steps", "segments" or "until".')
        if self.epochs > 1 and not self.learn:
            raise SettingError("epochs", '"epochs" are for a phase that has something to "learn".')
        return self


class ReadoutSpec(Slot):
    base = Readout

    plugin: InstanceOf[Readout]
    conditions: Several[ConditionName] = ()
    summary: bool = True
    keep: bool = True


class Folds(Spec):
    shorthand = "hold_out"

    hold_out: str
    conditions: Several[ConditionName] = ()


class Headline(Spec):
    shorthand = "of"

    of: str
    condition: ConditionName | None = None
    # The swept values, where they are not the first.
    at: dict[str, Any] = Field(default_factory=dict)
    label: str | None = None
    paper: str | None = None


class Panel(Slot):
    base = Figure

    plugin: InstanceOf[Figure]
    title: str = ""
    conditions: Several[ConditionName] = ()
    at: dict[str, Any] = Field(default_factory=dict)


class FigureSpec(Spec):
    shorthand = "panels"

    panels: Several[Panel] = Field(min_length=1)
    caption: str = ""
    paper: str = ""

    @classmethod
    def arrange(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        if "panels" in settings:
            return super().arrange(settings)
        own = {key: value for key, value in settings.items() if key in cls.model_fields}
        return own | {"panels": {k: v for k, v in settings.items() if k not in own}}


class Expectation(Spec):
    shorthand = "that"

    that: str
    says: str = ""


class Start(Spec):
    shorthand = "run"

    run: ExistingPath
    at: dict[str, Any] = Field(default_factory=dict)


class Presentation(Spec):
    """The part of an experiment that figures and the report need. It names no input file."""

    title: str = ""
    description: str = ""
    # If there is no such key, figure plugins suggest some.
    figures: dict[Title, FigureSpec] = Field(default_factory=dict)


class Experiment(Presentation):
    """One point's experiment: its condition is applied, and each `$name` has its value."""

    model: Model
    data: Data = Data.model_construct()
    dt: Time = 1.0
    method: Method = "euler"
    precision: Literal["double", "single"] = "double"
    engine: Literal["native", "brian2"] = "native"
    seed: NonNegativeInt = 0
    seeds: Annotated[int, Field(gt=0, le=100_000)] | None = None
    folds: Folds | None = None
    start_from: Start | None = None
    save_weights: bool = True
    phases: dict[Title, Phase] = Field(min_length=1)
    readouts: dict[Name, ReadoutSpec] = Field(default_factory=dict)
    summary: dict[Name, Headline] = Field(default_factory=dict)
    expect: Several[Expectation] = ()

    @model_validator(mode="after")
    def _seeds_fit_an_array(self) -> Self:
        if self.seeds and self.seed + self.seeds > 2**63:
            raise SettingError("seed", "seeds are whole numbers from 0 to 2^63.")
        return self
