"""Conformance checks for plugins. Each raises `AssertionError`, and says what is wrong.

@neurosim.testing.parametrize([MyRule(), MyRule(eta=0.5)])
def test_conformance(case, check):
    check(case)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from neurosim.errors import InputError, Location
from neurosim.extending.formula import Formula
from neurosim.extending.kinds import Plugin
from neurosim.resources.sharing import digest
from neurosim.spec.document import dump, parse
from neurosim.spec.fields import Spec, validate
from neurosim.spec.origin import Origin
from neurosim.spec.values import adopt
from neurosim.testing.cases import Case

__all__ = ["CHECKS", "Case", "check", "parametrize"]


def _require(holds: object, case: Case, fault: str) -> None:
    if not holds:
        raise AssertionError(f'the {case.plugin.category} "{case.plugin.kind}" {fault}')


def check_same_seed_same_result(case: Case) -> None:
    first, second = case.trial("double"), case.trial("again")
    _require(digest(first.outputs) == digest(second.outputs), case, "gave two results for one seed")


def check_inputs_unchanged(case: Case) -> None:
    _require(not case.trial("double").changed_inputs, case, "changed what it was given")


def check_shapes(case: Case) -> None:
    trial = case.trial("double")
    for name, shape in trial.shapes.items():
        found = np.shape(trial.outputs[name]) if name in trial.outputs else "nothing"
        _require(found == shape, case, f"gave {found} for {name}, where {shape} is due")


def check_precision(case: Case) -> None:
    for precision, dtype in {"double": np.float64, "single": np.float32}.items():
        trial = case.trial(precision)
        for name in trial.precise & trial.outputs.keys():
            found = trial.outputs[name].dtype
            _require(found == dtype, case, f"gave {found} for {name} in {precision} precision")


def check_finite(case: Case) -> None:
    trial = case.trial("double")
    for name, values in trial.outputs.items():
        if values.dtype.kind in "fc":
            # A readout's arrays may have gaps.
            wrong = np.isinf(values) if name in trial.gappy else ~np.isfinite(values)
            _require(not wrong.any(), case, f"gave values that are not finite for {name}")


def _written(value: Any) -> Any:
    if isinstance(value, Formula):
        return value.text
    if isinstance(value, Spec):
        fields = type(value).model_fields
        return {fields[n].alias or n: _written(x) for n, x in value if n in value.model_fields_set}
    if isinstance(value, dict):
        return {key: _written(item) for key, item in value.items()}
    return [_written(item) for item in value] if isinstance(value, list | tuple) else value


def check_settings_survive_yaml(case: Case) -> None:
    plugin, where = case.plugin, Location("YAML")
    try:
        tree = parse(dump(adopt(_written(plugin), where)), "YAML")
        again = validate(type(plugin), Origin(tree, where))
    except InputError as error:
        _require(False, case, f"has settings that YAML cannot hold: {error.message}")
    _require(digest(again) == digest(plugin), case, f"came back from YAML as {again!r}")


CHECKS: tuple[Callable[[Case], None], ...] = (
    check_same_seed_same_result,
    check_inputs_unchanged,
    check_shapes,
    check_precision,
    check_finite,
    check_settings_survive_yaml,
)


def _case(plugin: Case | Plugin | type[Plugin]) -> Case:
    return (
        plugin
        if isinstance(plugin, Case)
        else Case(plugin() if isinstance(plugin, type) else plugin)
    )


def check(plugin: Case | Plugin | type[Plugin]) -> None:
    """Run every check on one plugin."""
    case = _case(plugin)
    for each in CHECKS:
        each(case)


def parametrize(plugins: Iterable[Case | Plugin | type[Plugin]]) -> Any:
    """Give a test the arguments `case` and `check`, for each plugin and each check."""
    import pytest

    return pytest.mark.parametrize(
        ("case", "check"),
        [
            pytest.param(
                case, each, id=f"{case.plugin.kind}-{each.__name__.removeprefix('check_')}"
            )
            for case in map(_case, plugins)
            for each in CHECKS
        ],
    )
