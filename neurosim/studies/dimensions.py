"""Checking, before the run, the dimensions and labels that figures name."""

from __future__ import annotations

from collections.abc import Sequence

from neurosim.circuit.operations import owner_of
from neurosim.running.recordings import Recordings, unit_dimensions
from neurosim.running.references import check_names, conditions_in, result_name
from neurosim.running.setup import Setup
from neurosim.spec.fields import references
from neurosim.spec.sweep import Axis


def _of_recording(setup: Setup, result: str) -> list[str]:
    phase, _, name = result.partition("/")
    if not (plan := setup.plans.get(phase)) or result not in plan.result_names:
        return []
    if kept := plan.kept.get(name):
        return ["post", "pre"] + ["synapse"] * kept.listed + ["time"] * bool(kept.tap)
    names = ["stimulus"]
    if tap := plan.taps.get(name):
        names += ["unit"] if tap.units else unit_dimensions(plan.circuit.shapes[owner_of(name)])
        names += ["time"] * bool(tap.period)
    return [*names, *Recordings.labelled(setup.stimuli, plan.shown[:0], names)]


def check_dimensions(setups: Sequence[Setup], axes: Sequence[Axis]) -> None:
    experiment, origin = setups[0].experiment, setups[0].point.variant.origin / "figures"
    present = {
        "condition": conditions_in(setups),
        "seed": experiment.seeds,
        "fold": experiment.folds,
    }
    swept = [key for axis in axes for key in (axis.name, *axis.values)]
    leading = [*filter(present.get, present), *swept]
    # A readout's arrays have dimensions of its own choice, known only once it has measured.
    unknown = {
        result_name(name, key)
        for setup in setups
        for name, readout in setup.experiment.readouts.items()
        for key in readout.plugin.arrays
    }
    for name, figure in experiment.figures.items():
        for index, panel in enumerate(figure.panels):
            shown = {to for _, sort, to in references(panel.plugin) if sort == "result"}
            if shown and not shown & unknown:
                own = [x for s in setups for result in shown for x in _of_recording(s, result)]
                known = leading + own
                # A later swept value may give a period.
                known += ["time"] * bool(axes)
                known += [f"{x}_label" for x in swept if x in own]
                check_names([panel.plugin], {"dimension": known}, origin / name / "panels" / index)
