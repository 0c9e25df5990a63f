"""Lists of values, written out or as a range."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from neurosim.errors import InputError, SettingError
from neurosim.spec.fields import Spec, as_list, in_milliseconds

MAX_COUNT = 1_000_000

_Number = Annotated[float, BeforeValidator(in_milliseconds)]


class Range(Spec):
    """From one number to another, with both ends."""

    start: _Number = Field(alias="from")
    to: _Number
    step: _Number | None = None
    count: PositiveInt | None = None
    log: bool = False

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.step and (self.count or self.log):
            raise SettingError("step", 'a range with a "step" takes neither "count" nor "log".')
        if self.step is not None and not self.step * (self.to - self.start) > 0:
            raise SettingError("step", f"steps of {self.step:g} never reach {self.to:g}.")
        if self.log and not self.start * self.to > 0:
            raise SettingError("log", "a logarithmic range cannot reach or cross 0.")
        return self

    def at(self, shares: Any) -> list[float]:
        """Return the values some shares of the way along, without the noise of rounding."""
        start, to, shares = self.start, self.to, np.asarray(shares)
        values = start * (to / start) ** shares if self.log else start + (to - start) * shares
        tidy = values if self.log else np.where(abs(values) < 1e-14 * abs(to - start), 0, values)
        return [int(x) if (x := float(f"{v:.12g}")).is_integer() else x for v in tidy]

    def values(self) -> list[float]:
        steps = (self.to - self.start) / self.step if self.step else (self.count or 0) - 1
        if steps < 0:
            raise InputError('a range needs a "step" or a "count".')
        if steps >= MAX_COUNT:
            raise InputError(f"a range can have at most {MAX_COUNT:,} values.")
        return self.at(np.arange(math.floor(steps + 1e-9) + 1) / (steps or 1))


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and "from" in value and not isinstance(value["from"], Mapping)


def _listed(value: Any) -> Any:
    return Range.model_validate(value).values() if is_range(value) else as_list(value)


Values = Annotated[tuple[Any, ...], BeforeValidator(_listed), Field(min_length=1)]
