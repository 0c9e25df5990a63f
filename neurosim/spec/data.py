"""The spec of an experiment's stimuli: their source, and how they are prepared."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, PositiveInt, model_validator

from neurosim.errors import SettingError
from neurosim.extending.kinds import Source
from neurosim.spec.fields import ExistingPath, Several, Size, Spec
from neurosim.spec.slots import Slot

Part = Literal["train", "test", "all"]


class Selection(Spec):
    """Picks stimuli by their labels. The steps apply in the order of the fields."""

    filter: dict[str, Several[Annotated[str, BeforeValidator(str)]]] = Field(default_factory=dict)
    one_per: Several[str] = ()
    first: dict[str, PositiveInt] = Field(default_factory=dict)
    at_most: PositiveInt | None = None


class Align(Spec):
    """Puts two landmarks level and a fixed distance apart, in the middle of a row of a window."""

    shorthand = "landmarks"

    landmarks: Several[str] = ("left_eye", "right_eye")
    distance: float = Field(28, ge=2)
    window: Annotated[Size, Field(min_length=2, max_length=2)] = (64, 60)
    row: float = 15

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(self.landmarks) != 2 or len(set(self.landmarks)) != 2:
            raise SettingError("landmarks", "alignment needs the names of two landmarks.")
        if not (0 <= self.row <= self.window[0] - 1 and self.distance <= self.window[1] - 1):
            raise SettingError(
                "window",
                f"landmarks {self.distance:g} pixels apart in row {self.row:g} do not fit a "
                f"window of {self.window[0]} × {self.window[1]}.",
            )
        return self


def _switched(value: object) -> object:
    """Let `true` stand for the default settings, and `false` for none."""
    return {} if value is True else None if value is False else value


class Split(Spec):
    by: str | None = None
    test: float = Field(gt=0, lt=1)


class Mirror(Spec):
    shorthand = "part"

    part: Annotated[Part, BeforeValidator(lambda part: "all" if part is True else part)] = "all"
    negate: Several[str] = ()


class Data(Selection, Slot):
    base = Source
    implied: ClassVar[Mapping[str, str]] = {"path": "files"}
    shorthand = "path"

    plugin: InstanceOf[Source] | None = None
    align: Annotated[Align | None, BeforeValidator(_switched)] = None
    resize: Size | None = None
    split: Split | None = None
    mirror: Annotated[Mirror | None, BeforeValidator(lambda mirror: mirror or None)] = None
    mask: ExistingPath | None = None
