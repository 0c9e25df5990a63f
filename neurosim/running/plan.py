"""Planning a phase: all that can be checked and decided before any step is taken."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from neurosim.arrays import Array
from neurosim.circuit.operations import STIMULUS, Circuit, Learner, owner_of
from neurosim.circuit.probes import probe_name
from neurosim.circuit.schedule import Schedule, make_schedule
from neurosim.engines.task import Tap
from neurosim.errors import suggest
from neurosim.kinds import Rule
from neurosim.spec.experiment import Experiment, Phase
from neurosim.spec.origin import Origin
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.selection import select, sequences_of

# The limit of a phase that has `until` and gives no other.
DEFAULT_STEPS = 10_000
RESERVED_PHASES = ("parameters", "readouts")


@dataclass(frozen=True)
class Plan:
    name: str
    phase: Phase
    origin: Origin
    # The phase's stimuli, as indices into the data.
    shown: Array
    steps: int
    schedule: Schedule
    # What is kept of layers, and of connections after the phase, by name in the results.
    taps: Mapping[str, Tap]
    kept: Mapping[str, str]
    fits: Mapping[str, Learner]
    measure: str | None
    # The names that only readouts see.
    unkept: Collection[str]

    @property
    def result_names(self) -> list[str]:
        own = ["stopped", "stop_time"] if self.phase.until else []
        return [f"{self.name}/{name}" for name in [*self.taps, *self.kept, *own]]


def _whole_steps(time: float, dt: float, origin: Origin) -> int:
    steps = time / dt
    if not steps < 2**40:
        raise origin.error(f"{time:g} ms is too many steps of {dt:g} ms.")
    if round(steps) < 1 or not math.isclose(steps, round(steps), rel_tol=1e-9):
        raise origin.error(
            f"{time:g} ms is not a whole number of steps of {dt:g} ms. "
            f"Try {max(round(steps), 1) * dt:g} ms, or another dt."
        )
    return round(steps)


def _recordable(circuit: Circuit) -> dict[str, str]:
    """Return the circuit's variable for each name that `record` takes."""
    names = {n: n for n in circuit.axes if "#" not in n and owner_of(n) in circuit.shapes}
    names |= {n: n for n in circuit.states if owner_of(n) in circuit.connections and n[-2:] != ".w"}
    return names | {
        f"{connection}.weights": f"{connection}.w" for connection in circuit.connections
    }


def _records(
    circuit: Circuit, phase: Phase, origin: Origin, dt: float, steps: int
) -> tuple[dict[str, Tap], dict[str, str]]:
    names = _recordable(circuit)
    taps: dict[str, Tap] = {}
    kept: dict[str, str] = {}
    for index, record in enumerate(phase.record):
        here, owner = origin / "record" / index, owner_of(record.of)
        if record.of not in names:
            own = [name for name in names if owner_of(name) == owner]
            raise here.error(f'cannot record "{record.of}".{suggest(record.of, own or names)}')
        if owner in circuit.connections:
            if record.period:
                raise here.error(
                    "a connection is recorded once, after the phase; it takes no period."
                )
            # A rule's variables come along with the weights.
            kept |= {name: variable for name, variable in names.items() if owner_of(name) == owner}
            continue
        period = 0
        if time := record.period or phase.period:
            here = here / "period" if record.period else origin / "period"
            if (period := _whole_steps(time, dt, here)) > steps:
                raise here.error(f"the period is longer than the {steps * dt:g} ms of a stimulus.")
        if taps.setdefault(record.of, Tap(record.of, period)).period != period:
            raise here.error(
                f'"{record.of}" is recorded twice; a time course has the last value too.'
            )
    return taps, kept


def _refuse_unfitted(plan: Plan, circuit: Circuit, available: Collection[str]) -> None:
    schedule = plan.schedule
    kept = [name for name in plan.kept.values() if owner_of(name) not in plan.fits]
    for name in [*schedule.needed, *kept]:
        if name not in (*available, STIMULUS) and name not in schedule.pace:
            owner = owner_of(name)
            raise plan.origin.error(
                f'"{owner}" is used before it is fitted. Learn it in an earlier phase.'
            )


def _refuse_oversized(plan: Plan, circuit: Circuit, itemsize: int) -> None:
    counts = {
        name: len(plan.shown)
        * (plan.steps // tap.period if tap.period else 1)
        * circuit.sizes[owner_of(name)]
        for name, tap in plan.taps.items()
    }
    for name in plan.kept:
        counts[name] = math.prod(circuit.sizes[end] for end in circuit.connections[owner_of(name)])
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if (needed := itemsize * sum(counts.values())) > memory:
        raise (plan.origin / "record").error(
            f"the recordings need {needed / 1e9:,.1f} GB, and there are {memory / 1e9:.1f} GB of "
            f'memory. The largest is "{max(counts, key=lambda name: counts[name])}": '
            "record it less often, or for fewer stimuli."
        )


def plan_phase(
    name: str,
    experiment: Experiment,
    origin: Origin,
    circuit: Circuit,
    stimuli: Stimuli,
    hoist: bool,
) -> Plan:
    phase, origin = experiment.phases[name], origin / "phases" / name
    if name in RESERVED_PHASES:
        raise origin.error("results use this name for something else; choose another.")
    for index, learner in enumerate(phase.learn):
        if learner not in circuit.learners:
            known = learner in circuit.shapes or learner in circuit.connections
            hint = ' Give it a "rule".' if known else suggest(learner, circuit.learners)
            raise (origin / "learn" / index).error(
                f'"{learner}" is not something that learns.{hint}'
            )
    part = phase.stimuli.part or ("train" if phase.learn else "all")
    shown = select(stimuli, phase.stimuli, origin / "stimuli", part)
    steps = phase.steps or DEFAULT_STEPS
    if phase.duration:
        steps = _whole_steps(phase.duration, experiment.dt, origin / "duration")
    taps, kept = _records(circuit, phase, origin, experiment.dt, steps)
    fits = {n: circuit.learners[n] for n in phase.learn if circuit.learners[n].form == "fit"}
    observed = [*taps, *(variable for learner in fits.values() for variable in learner.reads)]
    measure = probe_name(name, "measure") if phase.calibrate else None
    if measure:
        observed.append(measure)
    if phase.until == "steady" and not (observed or phase.learn):
        observed = [name for name, state in circuit.states.items() if state.initial is not None]
    until = probe_name(name, "until") if phase.until not in (None, "steady") else None
    schedule = make_schedule(circuit, observed, sorted(set(phase.learn)), until, hoist)
    unkept = [f"{name}/{record.of}" for record in phase.record if not record.keep]
    return Plan(name, phase, origin, shown, steps, schedule, taps, kept, fits, measure, unkept)


def check_plans(
    plans: list[Plan], experiment: Experiment, circuit: Circuit, stimuli: Stimuli
) -> None:
    """Refuse what would go wrong later, given the order of the phases and the data."""
    available = set(circuit.memory)
    for plan in plans:
        _refuse_unfitted(plan, circuit, available)
        _refuse_oversized(plan, circuit, 4 if experiment.precision == "single" else 8)
        sequences_of(stimuli, plan.shown, plan.phase, plan.origin)
        for learner in plan.fits.values():
            if isinstance(learner.plugin, Rule):
                with learner.origin.blamed():
                    learner.plugin.check(
                        len(plan.shown), circuit.shapes[owner_of(learner.reads[0])]
                    )
            available |= set(learner.writes)
        if (calibration := plan.phase.calibrate) is not None:
            parameters, name = experiment.model.parameters, calibration.parameter
            if not isinstance(parameters.get(name), int | float):
                hint = suggest(name, parameters.keys() - {name})
                raise (plan.origin / "calibrate" / "parameter").error(
                    f'"{name}" is not a parameter with a number.{hint}'
                )
