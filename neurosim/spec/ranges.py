"""Lists of values, written out or as a range."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from neurosim.errors import InputError, SettingError
from neurosim.spec.fields import Spec, as_list, in_milliseconds, validate
from neurosim.spec.limits import MAX_POINTS
from neurosim.spec.origin import Origin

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
        if not math.isfinite(self.to / (self.start or 1) if self.log else self.to - self.start):
            raise SettingError("to", "the ends of the range are too far apart.")
        if self.log and not self.start * self.to > 0:
            raise SettingError("log", "a logarithmic range cannot reach or cross 0.")
        return self

    def at(self, shares: Any) -> list[float]:
        """Return the values some shares of the way along, without the noise of rounding."""
        start, to, shares = self.start, self.to, np.asarray(shares)
        values = start * (to / start) ** shares if self.log else start + (to - start) * shares
        tidy = values if self.log else np.where(abs(values) < 1e-14 * abs(to - start), 0, values)
        return [int(x) if (x := float(f"{v:.12g}")).is_integer() else x for v in tidy]

    @property
    def _steps(self) -> float:
        steps = (self.to - self.start) / self.step if self.step else (self.count or 0) - 1
        if steps < 0:
            raise InputError('a range needs a "step" or a "count".')
        if steps >= MAX_POINTS:
            raise InputError(f"a range can have at most {MAX_POINTS:,} values.")
        return steps

    @property
    def length(self) -> int:
        return math.floor(self._steps + 1e-9) + 1

    def values(self) -> list[float]:
        return self.at(np.arange(self.length) / (self._steps or 1))


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and "from" in value and not isinstance(value["from"], Mapping)


def count_values(origin: Origin) -> int:
    """Count the values of a list or a range, without making them."""
    with origin.blamed():
        listed = not is_range(origin.value)
        return len(as_list(origin.value)) if listed else validate(Range, origin).length


def _ranges(origin: Origin) -> Iterator[Origin]:
    if is_range(value := origin.value) and value.keys() & {"step", "count"}:
        if value.keys() <= set(Range.setting_names()):
            yield origin
    elif isinstance(value, Mapping | list):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(item, Mapping | list):
                yield from _ranges(origin / step)


def refuse_long_ranges(origin: Origin) -> None:
    total = 0
    for place in _ranges(origin):
        # One that is wrong, or waits for a parameter, is for its own setting to judge.
        with suppress(InputError):
            total += count_values(place)
        if total > MAX_POINTS:
            raise place.error(f"all ranges together can have at most {MAX_POINTS:,} values.")


def _listed(value: Any) -> Any:
    if is_range(value):
        return Range.model_validate(value).values()
    if any(item is None or isinstance(item, list | tuple | Mapping) for item in as_list(value)):
        raise InputError("each value must be a number or text.")
    return as_list(value)


Values = Annotated[tuple[Any, ...], BeforeValidator(_listed), Field(min_length=1)]
