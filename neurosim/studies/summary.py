"""The headline numbers of a study, and the claims that are checked against them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from neurosim.equations.parser import parse_expression
from neurosim.equations.primitives import calculate, check_arithmetic
from neurosim.equations.tree import Call, symbols
from neurosim.errors import InputError, suggest
from neurosim.results.collection import FAILURES, Claim, Headline, first_finished, over_folds
from neurosim.running.references import (
    check_names,
    check_place,
    conditions_in,
    readouts_of,
    result_name,
)
from neurosim.running.setup import Setup
from neurosim.spec.sweep import Axis, as_tick

if TYPE_CHECKING:
    from xarray import DataArray

_TESTS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not")
_KNOWN = "a number of the summary or a parameter"


@dataclass(frozen=True)
class _Entry:
    result: str
    condition: str | None
    label: str
    paper: str | None = None
    # Whether it is in the summary without being asked for.
    listed: bool = True
    at: Mapping[str, Any] = field(default_factory=dict)


def _numbers(setup: Setup) -> dict[str, _Entry]:
    """Return a point's results that are single numbers, by their names in the results."""
    condition = setup.point.variant.condition
    entries = {
        result_name(name, key): _Entry(
            result_name(name, key), condition, label, listed=readout.summary
        )
        for name, readout in readouts_of(setup).items()
        for key, label in readout.plugin.numbers.items()
    }
    under = f" ({condition})" if condition else ""
    for name, plan in setup.plans.items():
        if plan.phase.until == "steady":
            label = f"share of stimuli that settled{under}"
            entries[f"{name}/stopped"] = _Entry(f"{name}/stopped", condition, label)
        if plan.phase.calibrate:
            result = f"parameters/{plan.phase.calibrate.parameter}"
            entries[result] = _Entry(result, condition, f"as calibrated{under}")
    return entries


class Summary:
    """Checks its names when it is made, before the run, and gives its numbers after."""

    def __init__(self, setups: Sequence[Setup], axes: Sequence[Axis]) -> None:
        self.axes = axes
        self.experiment, origin = setups[0].experiment, setups[0].point.variant.origin
        by_condition = {setup.point.variant.condition: _numbers(setup) for setup in setups}
        first: dict[str, _Entry] = {}
        for numbers in by_condition.values():
            first |= {name: entry for name, entry in numbers.items() if name not in first}
        self.entries: dict[str, _Entry] = {}
        for name, wanted in self.experiment.summary.items():
            here = origin / "summary" / name
            check_names([wanted], {"condition": conditions_in(setups)}, here)
            check_place(wanted.at, axes, here / "at")
            numbers = by_condition[wanted.condition] if wanted.condition else first
            # A readout's name stands for all of its numbers.
            found = {
                name + result.removeprefix(wanted.of).replace(".", "_"): entry
                for result, entry in numbers.items()
                if result == wanted.of or result.startswith(f"{wanted.of}.")
            }
            if not found:
                raise (here / "of").error(
                    f'no readout gives "{wanted.of}".{suggest(wanted.of, numbers)}'
                )
            for key, entry in found.items():
                self.entries[key] = replace(
                    entry, label=wanted.label or entry.label, paper=wanted.paper, at=wanted.at
                )
        named = {(entry.result, entry.condition) for entry in self.entries.values()}
        for result, entry in first.items():
            if entry.listed and (result, entry.condition) not in named:
                name = (
                    result.replace("parameters/", "calibrated_").replace("/", "_").replace(".", "_")
                )
                self.entries.setdefault(name, entry)
        for name in self.entries.keys() & self.experiment.model.parameters.keys():
            place = origin / ("summary" if name in self.experiment.summary else "readouts") / name
            raise place.error(
                f'"{name}" is both a parameter and a number of the summary; rename one.'
            )
        for index, claim in enumerate(self.experiment.expect):
            with (origin / "expect" / index / "that").blamed():
                expression = parse_expression(claim.that)
                check_arithmetic(expression, self._names(dict.fromkeys(self.entries, 0.0)), _KNOWN)
                if not (isinstance(expression, Call) and expression.function in _TESTS):
                    raise InputError(f'the claim "{claim.that}" must compare something, as with <.')

    def _names(self, summary: Mapping[str, float]) -> dict[str, float]:
        return {**self.experiment.model.parameters, **summary}

    def headlines(self, arrays: Mapping[str, DataArray]) -> list[Headline]:
        headlines, first = [], first_finished(arrays)
        for name, entry in self.entries.items():
            found = arrays.get(entry.result)
            if found is None or (
                entry.condition and entry.condition not in found["condition"].values
            ):
                if FAILURES in arrays:
                    headlines.append(
                        Headline(name, math.nan, None, entry.label, entry.condition, None)
                    )
                    continue
                raise InputError(f'no fold has anything for "{entry.result}" to measure.')
            at = first | {key: as_tick(value) for key, value in entry.at.items()}
            array, label = over_folds(found).sel(at), entry.label
            if unsaid := [f"{key} = {value}" for key, value in at.items() if key not in entry.at]:
                label = f"{label} (at {', '.join(unsaid)})".strip()
            if entry.condition is not None:
                array = array.sel(condition=entry.condition)
            array = array.mean([dimension for dimension in array.dims if dimension != "seed"])
            spread = round(float(array.std(ddof=1)), 12) if array.count() > 1 else None
            headlines.append(
                Headline(name, float(array.mean()), spread, label, entry.condition, entry.paper)
            )
        return headlines

    def claims(self, arrays: Mapping[str, DataArray], headlines: Sequence[Headline]) -> list[Claim]:
        # Parameters are those of the first condition, after any calibration.
        names = self._names({})
        for name in [name for name in names if f"parameters/{name}" in arrays]:
            array = over_folds(arrays[f"parameters/{name}"]).sel(first_finished(arrays))
            names[name] = float(array.isel(condition=0, missing_dims="ignore").mean())
        names |= {headline.name: headline.value for headline in headlines}
        claims = []
        for claim in self.experiment.expect:
            expression = parse_expression(claim.that)
            values = {name: names[name] for name in symbols(expression) if name in names}
            holds = bool(calculate(expression, names)) and all(x == x for x in values.values())
            claims.append(Claim(claim.that, claim.says, holds, values))
        return claims
