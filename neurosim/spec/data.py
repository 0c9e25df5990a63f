"""The spec of an experiment's stimuli: their source, and how they are prepared."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field, InstanceOf, PositiveInt

from neurosim.kinds import Source
from neurosim.spec.fields import Several, Size, Spec
from neurosim.spec.slots import Slot

Part = Literal["train", "test", "all"]


class Selection(Spec):
    """Picks stimuli by their labels. The steps apply in the order of the fields."""

    filter: dict[str, Several[Annotated[str, BeforeValidator(str)]]] = Field(default_factory=dict)
    one_per: Several[str] = ()
    first: dict[str, PositiveInt] = Field(default_factory=dict)
    at_most: PositiveInt | None = None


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
    resize: Size | None = None
    split: Split | None = None
    mirror: Annotated[Mirror | None, BeforeValidator(lambda mirror: mirror or None)] = None
