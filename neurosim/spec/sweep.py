"""The axes of a sweep: grids, ranges, paired values and random samples."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field, NonNegativeInt

from neurosim.errors import InputError, Location
from neurosim.seeding import random_stream
from neurosim.spec.document import Tree, adopt, one_line
from neurosim.spec.fields import Spec, as_list, in_milliseconds, validate
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import inline_model, shortest
from neurosim.spec.ranges import MAX_COUNT, Range, is_range

Label = str | int | float


class _Samples(Spec):
    samples: int = Field(gt=0, le=MAX_COUNT)
    of: dict[str, Any] = Field(min_length=1)
    seed: NonNegativeInt = 0


@dataclass(frozen=True)
class Axis:
    """A dimension of the results. It is named after its key, unless it changes several."""

    name: str
    # By key: its value at each place along the axis, and what the results call that value.
    values: Mapping[str, Sequence[Any]]
    labels: Mapping[str, Sequence[Label]]
    places: Mapping[str, Location]

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    @property
    def ticks(self) -> Sequence[Label]:
        return self.labels.get(self.name) or range(len(self))


def as_tick(value: Any) -> Label:
    return _labels([value])[0]


def _labels(values: Sequence[Any]) -> list[Label]:
    numbers = [in_milliseconds(value) for value in values]
    if all(type(number) in (int, float) for number in numbers):
        return numbers
    return [str(value) if isinstance(value, str) else one_line(value) for value in values]


def _listed(origin: Origin) -> list[Any]:
    with origin.blamed():
        values = validate(Range, origin).values() if is_range(origin.value) else origin.value
    if not (values := as_list(values)):
        raise origin.error("a sweep needs at least one value.")
    return list(values)


def _sampled(origin: Origin) -> dict[str, list[Any]]:
    """Each key has its own stream, so more samples or more keys change no earlier draw."""
    spec, values = validate(_Samples, origin), {}
    for key, given in origin.value["of"].items():
        shares, here = (
            random_stream(spec.seed, "sweep", key).random(spec.samples),
            origin / "of" / key,
        )
        if is_range(given) and not given.keys() & {"step", "count"}:
            values[key] = validate(Range, here).at(shares)
        else:
            choices = _listed(here)
            values[key] = [choices[int(share * len(choices))] for share in shares]
    return values


def _axis(name: str, origin: Origin) -> Axis:
    given, inner = origin.value, origin
    if isinstance(given, Tree) and "samples" in given:
        values, inner = _sampled(origin), origin / "of"
    elif (
        isinstance(given, Tree) and list(given) == ["paired"] and isinstance(given["paired"], Tree)
    ):
        inner = origin / "paired"
        values = {key: _listed(inner / key) for key in inner.value}
        if len({len(own) for own in values.values()}) != 1:
            counts = " and ".join(f'"{key}" has {len(own)}' for key, own in values.items())
            raise inner.error(f"paired keys need as many values as each other, but {counts}.")
    else:
        values = {name: _listed(origin)}
    labels = {key: _labels(own) for key, own in values.items()}
    if name in labels and inner is not origin:
        raise origin.error(f'give this axis another name than its own key "{name}".')
    if name in labels and len(set(labels[name])) < len(labels[name]):
        raise origin.error(f'the sweep of "{name}" has a value twice.')
    for index, model in enumerate(values.get("model", ())):
        # Read now, so that a worker needs no file of it.
        inline_model(holder := adopt({"model": model}, origin.where))
        values["model"][index] = holder["model"]
    return Axis(name, values, labels, {key: (inner / key).where for key in values})


def read_sweep(origin: Origin) -> list[Axis]:
    if not isinstance(origin.value, Tree):
        raise origin.error('"sweep" must map parameters or fields to their values.')
    axes = [_axis(name, origin / name) for name in origin.value]
    keys = [shortest(key) for axis in axes for key in axis.values]
    for axis in axes:
        for key in axis.values:
            if keys.count(shortest(key)) > 1:
                raise InputError(f'"{key}" is swept twice.', axis.places[key])
    if (count := math.prod(map(len, axes))) > MAX_COUNT:
        raise origin.error(f"the sweep has {count:,} combinations; the limit is {MAX_COUNT:,}.")
    return axes
