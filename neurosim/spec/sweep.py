"""The axes of a sweep: grids, ranges, paired values and random samples."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field, NonNegativeInt

from neurosim.errors import InputError, Location
from neurosim.seeding import random_stream
from neurosim.spec.document import one_line
from neurosim.spec.fields import Spec, as_list, in_milliseconds, validate
from neurosim.spec.limits import MAX_POINTS, MAX_SWEEP_AXES, Tally
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import shortest
from neurosim.spec.parts import conditions_of, inline_model
from neurosim.spec.ranges import Range, count_values, is_range, refuse_long_ranges
from neurosim.spec.values import Tree, adopt

Label = str | int | float


class _Samples(Spec):
    samples: int = Field(gt=0, le=MAX_POINTS)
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

    @property
    def models(self) -> list[Any]:
        return _distinct(self.values.get("model", ()))


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({id(value): value for value in values}.values())


def as_tick(value: Any) -> Label:
    return _labels([value])[0]


def _labels(values: Sequence[Any]) -> list[Label]:
    numbers = [in_milliseconds(value) for value in values]
    if all(type(number) in (int, float) for number in numbers):
        # NumPy's whole numbers end there.
        return [number if abs(number) < 2**63 else float(number) for number in numbers]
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


def _is_sampled(given: Any) -> bool:
    return isinstance(given, Tree) and "samples" in given


def _is_paired(given: Any) -> bool:
    paired = given.get("paired") if isinstance(given, Tree) and len(given) == 1 else None
    return isinstance(paired, Tree) and bool(paired)


def _length(origin: Origin) -> int:
    if _is_paired(origin.value):
        return max(count_values(origin / "paired" / key) for key in origin.value["paired"])
    if not _is_sampled(origin.value):
        return count_values(origin)
    spec = validate(_Samples, origin)
    if spec.samples * len(spec.of) > MAX_POINTS:
        raise origin.error(f"all keys together can have at most {MAX_POINTS:,} samples.")
    return spec.samples


def _read_models(names: list[Any], where: Location) -> list[Any]:
    """They are read now, so that a worker needs no file of them. Samples share one copy."""
    tally, holders = Tally(), {id(name): adopt({"model": name}, where) for name in _distinct(names)}
    for holder in holders.values():
        inline_model(holder, tally)
    return [holders[id(name)]["model"] for name in names]


def _axis(name: str, origin: Origin) -> Axis:
    inner = origin
    if _is_sampled(origin.value):
        values, inner = _sampled(origin), origin / "of"
    elif _is_paired(origin.value):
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
    if "model" in values:
        values["model"] = _read_models(values["model"], origin.where)
    return Axis(name, values, labels, {key: (inner / key).where for key in values})


def refuse_many_points(count: int, origin: Origin) -> None:
    if count > MAX_POINTS:
        raise origin.error(f"the study has {count:,} points; the limit is {MAX_POINTS:,}.")


def read_sweep(experiment: Origin) -> list[Axis]:
    """Its size is checked before any of its values is made."""
    tree, origin = experiment.value, experiment / "sweep"
    if not tree.get("sweep"):
        return []
    if not isinstance(origin.value, Tree):
        raise origin.error('"sweep" must map parameters or fields to their values.')
    if len(origin.value) > MAX_SWEEP_AXES:
        raise origin.error(f"a sweep can have at most {MAX_SWEEP_AXES} axes. Pair some keys.")
    lengths = {"seed": tree["seeds"]} if isinstance(tree.get("seeds"), int) else {}
    lengths |= {name: _length(origin / name) for name in origin.value}
    refuse_many_points(math.prod(lengths.values()) * (len(conditions_of(tree)) or 1), origin)
    refuse_long_ranges(origin)
    axes = [_axis(name, origin / name) for name in origin.value]
    keys = Counter(shortest(key) for axis in axes for key in axis.values)
    for axis in axes:
        for key in axis.values:
            if keys[shortest(key)] > 1:
                raise InputError(f'"{key}" is swept twice.', axis.places[key])
    return axes
