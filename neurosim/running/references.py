"""The names of a study's results, and checking all that refers to them before the run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from neurosim.errors import suggest
from neurosim.running.recordings import Recordings, results_read
from neurosim.running.setup import Setup
from neurosim.spec.experiment import ReadoutSpec
from neurosim.spec.fields import Spec, references
from neurosim.spec.origin import Origin
from neurosim.spec.sweep import Axis, as_tick


def result_name(readout: str, key: str) -> str:
    return readout if key == "value" else f"{readout}.{key}"


def readouts_of(setup: Setup) -> dict[str, ReadoutSpec]:
    """Return the readouts that apply under a point's condition, in one fold or another."""
    condition, has_folds = setup.point.variant.condition, bool(setup.folds)
    return {
        name: readout
        for name, readout in setup.experiment.readouts.items()
        if condition in (readout.conditions or [condition])
        and (has_folds or not readout.plugin.held_out)
    }


def readouts_at(setup: Setup) -> dict[str, ReadoutSpec]:
    """Return the readouts of a point's own fold, with those whose results they read."""
    readouts, wanted = readouts_of(setup), set()
    for name, readout in reversed(readouts.items()):
        if name in wanted or readout.plugin.held_out == (setup.point.held_out is not None):
            wanted |= {name, *(result.partition(".")[0] for result in results_read(readout))}
    return {name: readout for name, readout in readouts.items() if name in wanted}


def unkept(setup: Setup) -> set[str]:
    """Return the names of the arrays that only readouts see."""
    names = {name for plan in setup.plans.values() for name in plan.unkept}
    for name, readout in setup.experiment.readouts.items():
        names |= {result_name(name, key) for key in readout.plugin.arrays if not readout.keep}
    return names


def check_names(
    specs: Iterable[Spec],
    known: Mapping[str, Collection[str]],
    origin: Origin,
    condition: str | None = None,
) -> None:
    for spec in specs:
        for setting, sort, name in references(spec):
            if sort in known and name not in known[sort]:
                hint = suggest(name, known[sort])
                if sort == "result" and "/" in name and "Did you" not in hint:
                    hint = f" Does its phase record and keep it?{hint}"
                under = f' under the condition "{condition}"' if condition else ""
                if condition and "Did you" not in hint:
                    hint += ' A readout can name the "conditions" that it is for.'
                raise (origin / setting).error(f'there is no {sort} "{name}"{under}.{hint}')


def check_readouts(setup: Setup, conditions: Collection[str]) -> list[str]:
    """Return the names of a point's kept results. A readout can use those of the ones before it."""
    experiment, origin = setup.experiment, setup.point.variant.origin / "readouts"
    names = [name for plan in setup.plans.values() for name in plan.result_names]
    parameters = experiment.model.parameters.items()
    names += [f"parameters/{name}" for name, value in parameters if isinstance(value, int | float)]
    for name, readout in experiment.readouts.items():
        check_names([readout], {"condition": conditions}, origin / name)
        if readout.plugin.held_out and not experiment.folds:
            raise (origin / name).error(
                'it measures held-out stimuli, so the experiment needs "folds".'
            )
    for name, readout in readouts_of(setup).items():
        known: dict[str, Collection[str]] = {
            "result": names,
            "connection": setup.circuit.connections,
        }
        check_names([readout.plugin], known, origin / name, setup.point.variant.condition)
        with (origin / name).blamed():
            readout.plugin.check(Recordings(setup))
        names += [
            result_name(name, key) for key in [*readout.plugin.numbers, *readout.plugin.arrays]
        ]
    dropped = unkept(setup)
    return [name for name in names if name not in dropped]


def conditions_in(setups: Sequence[Setup]) -> list[str]:
    return [name for setup in setups if (name := setup.point.variant.condition) is not None]


def check_place(at: Mapping[str, Any], axes: Sequence[Axis], origin: Origin) -> None:
    """Check a choice among swept values."""
    ticks = {axis.name: axis.ticks for axis in axes}
    for name, value in at.items():
        if name not in ticks:
            raise (origin / name).error(f'"{name}" is not swept.{suggest(name, ticks)}')
        if as_tick(value) not in ticks[name]:
            hint = suggest("", map(str, ticks[name]))
            raise (origin / name).error(f'the sweep has no {value} for "{name}".{hint}')


def check_references(setups: Sequence[Setup], axes: Sequence[Axis]) -> None:
    """Check readouts and figures, given one setup for each condition."""
    conditions = conditions_in(setups)
    if axes and "sweep" in setups[0].plans:
        origin = setups[0].plans["sweep"].origin
        raise origin.error("a sweep's results use this name; choose another.")
    names = {setup.point.variant.condition: check_readouts(setup, conditions) for setup in setups}
    if folds := setups[0].experiment.folds:
        check_names([folds], {"condition": conditions}, setups[0].point.variant.origin / "folds")
    origin = setups[0].point.variant.origin / "figures"
    for name, figure in setups[0].experiment.figures.items():
        for index, panel in enumerate(figure.panels):
            here = origin / name / "panels" / index
            check_names([panel, panel.plugin], {"condition": conditions}, here)
            check_place(panel.at, axes, here / "at")
            shown = [found for c, found in names.items() if c in (panel.conditions or names)]
            check_names([panel.plugin], {"result": {n for found in shown for n in found}}, here)
