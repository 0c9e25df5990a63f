"""Running one point: its phases in order, then its readouts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from neurosim.circuit.operations import Memory
from neurosim.engines.task import Engine
from neurosim.errors import SimulationError
from neurosim.kinds import Readout
from neurosim.running.calibration import calibrate
from neurosim.running.phase import PhaseResult, PhaseRun
from neurosim.running.plan import Plan
from neurosim.running.recordings import Recordings
from neurosim.running.references import readouts_of, result_name
from neurosim.running.setup import Setup
from neurosim.spec.origin import Origin

if TYPE_CHECKING:
    from xarray import DataArray

# Called with what is being done, and the share of it that is finished.
Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class PointResult:
    arrays: dict[str, DataArray]
    notes: list[str]


def _unfinished(plan: Plan, result: PhaseResult, dt: float) -> str | None:
    if not plan.phase.until or result.stopped.all():
        return None
    what = "never settled" if plan.phase.until == "steady" else f"never reached {plan.phase.until}"
    return (
        f"{np.count_nonzero(~result.stopped)} of {len(result.stopped)} stimuli {what} within "
        f"{plan.steps:,} steps ({plan.steps * dt:g} ms), and were recorded as they stood"
    )


def _measure(
    name: str, plugin: Readout, recordings: Recordings, origin: Origin
) -> dict[str, DataArray]:
    from xarray import DataArray

    with origin.blamed():
        found = plugin.measure(recordings)
    found = found if isinstance(found, Mapping) else {"value": found}
    arrays = {}
    for key, label in {**plugin.numbers, **plugin.arrays}.items():
        if key not in found:
            raise SimulationError(f'{origin.subject}: its plugin gave no "{key}".', origin.where)
        value = found[key]
        if key in plugin.numbers and (np.ndim(value) or not np.isfinite(value := float(value))):
            message = f'{origin.subject}: "{key}" is {value}, where a finite number is due.'
            raise SimulationError(message, origin.where)
        array = value if isinstance(value, DataArray) else DataArray(value)
        arrays[result_name(name, key)] = array.rename(result_name(name, key)).assign_attrs(
            long_name=label or name
        )
    return arrays


def run_point(setup: Setup, engine: Engine, progress: Progress) -> PointResult:
    from xarray import DataArray

    recordings = Recordings(setup)
    learned: Memory = {}
    notes = []
    for name in list(setup.plans):
        found = []
        if wanted := setup.plans[name].phase.calibrate:
            stage = partial(progress, f"calibrating {wanted.parameter}")
            setup, note = calibrate(setup, name, learned, engine, stage)
            found.append(note)
        plan = setup.plans[name]
        progress(name, 0)
        result = PhaseRun(setup, plan, learned, engine, partial(progress, name)).run(
            list(plan.taps.values())
        )
        learned = result.memory
        recordings._add_phase(setup, plan, result)
        found.append(_unfinished(plan, result, setup.experiment.dt))
        point = f" ({setup.point})" if setup.point.coordinates else ""
        notes += [f'Phase "{name}"{point}: {note}.' for note in found if note]
    arrays = recordings._arrays
    for name, value in recordings.parameters.items():
        if isinstance(value, int | float):
            arrays[f"parameters/{name}"] = DataArray(float(value), name=name)
    for name, readout in readouts_of(setup).items():
        progress(f"measuring {name}", 0)
        arrays |= _measure(
            name, readout.plugin, recordings, setup.point.variant.origin / "readouts" / name
        )
    return PointResult(arrays, notes)
