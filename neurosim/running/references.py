"""The names of a study's results, and checking all that refers to them before the run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from neurosim.errors import suggest
from neurosim.running.setup import Setup
from neurosim.spec.experiment import ReadoutSpec
from neurosim.spec.fields import Spec, references
from neurosim.spec.origin import Origin


def result_name(readout: str, key: str) -> str:
    return readout if key == "value" else f"{readout}.{key}"


def readouts_of(setup: Setup) -> dict[str, ReadoutSpec]:
    """Return the readouts that apply under a point's condition."""
    condition = setup.point.variant.condition
    readouts = setup.experiment.readouts.items()
    return {name: r for name, r in readouts if not r.conditions or condition in r.conditions}


def check_names(
    specs: Iterable[Spec], known: Mapping[str, Collection[str]], origin: Origin
) -> None:
    for spec in specs:
        for setting, sort, name in references(spec):
            if sort in known and name not in known[sort]:
                hint = suggest(name, known[sort])
                if sort == "result" and "/" in name and "Did you" not in hint:
                    hint = f' Is it under its phase\'s "record"?{hint}'
                raise (origin / setting).error(f'there is no {sort} "{name}".{hint}')


def _check_readouts(setup: Setup, conditions: Collection[str]) -> list[str]:
    """Return the names of a point's results. A readout can use those of the ones before it."""
    experiment, origin = setup.experiment, setup.point.variant.origin / "readouts"
    names = [name for plan in setup.plans.values() for name in plan.result_names]
    parameters = experiment.model.parameters.items()
    names += [f"parameters/{name}" for name, value in parameters if isinstance(value, int | float)]
    for name, readout in experiment.readouts.items():
        check_names([readout], {"condition": conditions}, origin / name)
    for name, readout in readouts_of(setup).items():
        known: dict[str, Collection[str]] = {
            "result": names,
            "connection": setup.circuit.connections,
        }
        check_names([readout.plugin], known, origin / name)
        names += [
            result_name(name, key) for key in [*readout.plugin.numbers, *readout.plugin.arrays]
        ]
    return names


def conditions_in(setups: Sequence[Setup]) -> list[str]:
    return [name for setup in setups if (name := setup.point.variant.condition) is not None]


def check_references(setups: Sequence[Setup]) -> None:
    """Check readouts and figures, given one setup for each condition."""
    conditions = conditions_in(setups)
    names = {setup.point.variant.condition: _check_readouts(setup, conditions) for setup in setups}
    origin = setups[0].point.variant.origin / "figures"
    for name, figure in setups[0].experiment.figures.items():
        for index, panel in enumerate(figure.panels):
            here = origin / name / "panels" / index
            check_names([panel, panel.plugin], {"condition": conditions}, here)
            shown = [found for c, found in names.items() if c in (panel.conditions or names)]
            check_names([panel.plugin], {"result": {n for found in shown for n in found}}, here)
