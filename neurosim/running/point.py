"""Running one point: its phases in order, then its readouts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.circuit.operations import Memory
from neurosim.errors import InputError, NothingToMeasure, SimulationError, describe_shape
from neurosim.extending.kinds import Readout
from neurosim.resources.profiling import stage
from neurosim.results.points import PointResult
from neurosim.results.stacking import Labelled, Plain
from neurosim.results.weights import Learned
from neurosim.running.calibration import calibrate
from neurosim.running.carrying import carried
from neurosim.running.failures import check_step
from neurosim.running.phase import PhaseResult, PhaseRun
from neurosim.running.plan import Plan, refuse_unfitted
from neurosim.running.recordings import Recordings
from neurosim.running.references import readouts_at, result_name, unkept
from neurosim.running.setup import Setup
from neurosim.spec.experiment import Experiment
from neurosim.spec.origin import Origin

if TYPE_CHECKING:
    from xarray import DataArray

# Called with what is being done, and the share of it that is finished.
Progress = Callable[[str, float], None]


def _unfinished(plan: Plan, result: PhaseResult, experiment: Experiment) -> str | None:
    if not plan.phase.until or result.stopped.all():
        return None
    what = "never settled" if plan.phase.until == "steady" else f"never reached {plan.phase.until}"
    coarse = experiment.precision == "single" and plan.phase.until == "steady"
    return (
        f"{np.count_nonzero(~result.stopped)} of {len(result.stopped)} stimuli {what} within "
        f"{plan.steps:,} steps ({plan.steps * experiment.dt:g} ms), and were recorded as they stood"
    ) + ". Single precision may be too coarse for so short a step" * coarse


def _number(value: Any, what: str, origin: Origin) -> float:
    found = f"an array of {describe_shape(np.shape(value))}" if np.ndim(value) else repr(value)
    if not np.ndim(value) and np.asarray(value).dtype.kind in "biuf":
        if np.isfinite(value):
            return float(value)
        found = str(float(value))
    raise SimulationError(f"{what} is {found}, where a finite number is due.", origin.where)


def _measure(
    name: str, plugin: Readout, recordings: Recordings, origin: Origin
) -> dict[str, DataArray]:
    from xarray import DataArray

    found = plugin.measure(recordings)
    found = found if isinstance(found, Mapping) else {"value": found}
    arrays = {}
    for key, label in {**plugin.numbers, **plugin.arrays}.items():
        if key not in found:
            raise SimulationError(f'{origin.subject}: its plugin gave no "{key}".', origin.where)
        value = found[key]
        if key in plugin.numbers:
            value = _number(value, f'{origin.subject}: "{key}"', origin)
        array = value if isinstance(value, DataArray) else DataArray(value)
        arrays[result_name(name, key)] = array.rename(result_name(name, key)).assign_attrs(
            long_name=label or name
        )
    return arrays


def run_phases(
    setup: Setup, progress: Progress, only: Sequence[str] = (), learned: Memory | None = None
) -> tuple[Recordings, dict[tuple[str, int], str]]:
    """Run all phases, or `only` some after others have `learned`."""
    recordings, learned = Recordings(setup), learned or {}
    notes: dict[tuple[str, int], str] = {}
    ending, before = None, np.arange(0)
    for plan in setup.plans.values():
        check_step(plan, setup.experiment.dt)
    for name in only or list(setup.plans):
        found = []
        refuse_unfitted(setup.plans[name], learned)
        if setup.plans[name].phase.carry and ending is None:
            raise InputError(f'"{name}" carries on from the phase before it, so run them together.')
        if wanted := setup.plans[name].phase.calibrate:
            report = partial(progress, f"calibrating {wanted.parameter}")
            setup, note = calibrate(setup, name, learned, report)
            found.append(note)
        plan = setup.plans[name]
        progress(name, 0)
        start = carried(ending, before, plan.shown) if ending and plan.phase.carry else None
        result = PhaseRun(setup, plan, learned, partial(progress, name), start).run(plan.all_taps)
        ending, before = result.ending, plan.shown
        learned = {**learned, **result.learned}
        recordings._add_phase(setup, plan, result, learned)
        found += [_unfinished(plan, result, setup.experiment), result.note]
        notes |= {(f'Phase "{name}"', index): note for index, note in enumerate(found) if note}
    return recordings, notes


def _learned(first: Setup, recordings: Recordings) -> Learned | None:
    """Return what a later experiment needs in order to go on from this point."""
    point, start, variant = first.point, first.start, first.point.variant
    memory = {**(start.memory if start else {}), **recordings._memory}
    parameters = dict(start.parameters if start else {})
    epochs = dict(start.epochs if start else {})
    for name, plan in first.plans.items():
        if wanted := plan.phase.calibrate:
            before = variant.experiment.model.parameters[wanted.parameter]
            before = parameters.get(wanted.parameter, [before])[0]
            parameters[wanted.parameter] = before, recordings.parameters[wanted.parameter]
        if plan.schedule.learning:
            epochs[name] = epochs.get(name, 0) + plan.phase.epochs
    if point.held_out is not None or not (first.experiment.save_weights and (memory or parameters)):
        return None
    return Learned(point.coordinates, first.circuit_seed, memory, parameters, epochs)


def run_point(first: Setup, progress: Progress, keep_weights: bool) -> PointResult:
    recordings, notes = run_phases(first, progress)
    setup, arrays = recordings._setup, recordings._arrays
    for name, readout in readouts_at(setup).items():
        progress(f"measuring {name}", 0)
        origin = setup.point.variant.origin / "readouts" / name
        with origin.blamed(), stage(f"readout {name}"):
            try:
                arrays |= _measure(name, readout.plugin, recordings, origin)
            except NothingToMeasure as gap:
                if setup.point.held_out is None and not setup.point.variant.swept:
                    raise
                notes[f'Readout "{name}"', 0] = f"{gap.message.rstrip('.')}, so it is left out"
    dropped = unkept(setup)
    kept = {name: Labelled.of(array) for name, array in arrays.items() if name not in dropped}
    for name, value in recordings.parameters.items():
        if isinstance(value, int | float):
            kept[f"parameters/{name}"] = Labelled(name, Plain((), np.array(float(value)), {}), {})
    learned = _learned(first, recordings) if keep_weights else None
    return PointResult(kept, [(*key, note) for key, note in notes.items()], "", learned)
