"""Planning a phase: all that can be checked and decided before any step is taken."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import STIMULUS, Circuit, Given, Learner, owner_of
from neurosim.circuit.probes import probe_name
from neurosim.circuit.schedule import Schedule, make_schedule
from neurosim.engines.task import Tap
from neurosim.errors import InputError, suggest
from neurosim.extending.kinds import Rule
from neurosim.resources.memory import reserve
from neurosim.resources.sharing import fingerprint
from neurosim.running.records import Kept, Records
from neurosim.spec.experiment import Experiment, Phase
from neurosim.spec.fields import whole_steps
from neurosim.spec.origin import Origin
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.selection import group_numbers, select, sequences_of

# The limit of a phase that has `until` and gives no other.
DEFAULT_STEPS = 10_000
RESERVED_PHASES = ("parameters", "readouts")


def dtype_of(experiment: Experiment) -> np.dtype[Any]:
    return np.dtype(np.float32 if experiment.precision == "single" else np.float64)


def label_values(given: Given, stimuli: Stimuli, shown: Array) -> Array:
    if given.sort == "label":
        return stimuli.numbers(given.name, shown)[:, None]
    return group_numbers(stimuli, [given.name])[shown, None]


@dataclass(frozen=True)
class Plan:
    name: str
    phase: Phase
    origin: Origin
    circuit: Circuit
    # The phase's stimuli, as indices into the data.
    shown: Array
    steps: int
    schedule: Schedule
    # What is kept of layers, and of connections, by name in the results.
    taps: Mapping[str, Tap]
    kept: Mapping[str, Kept]
    fits: Mapping[str, Learner]
    measure: str | None
    # The names that only readouts see.
    unkept: Collection[str]
    # The states that the next phase starts from.
    passed_on: Sequence[str]

    @property
    def result_names(self) -> list[str]:
        own = ["stopped", "stop_time"] if self.phase.until else []
        return [f"{self.name}/{name}" for name in [*self.taps, *self.kept, *own]]

    @property
    def all_taps(self) -> list[Tap]:
        return [*self.taps.values(), *(kept.tap for kept in self.kept.values() if kept.tap)]

    def labels(self, stimuli: Stimuli) -> dict[str, Array]:
        """Return the value of each `label()` and `category()`, as (stimuli, 1)."""
        found = {}
        for name in self.schedule.front:
            if isinstance(given := self.circuit.operations[name], Given) and given.sort != "state":
                with self.circuit.origins[name].blamed():
                    found[name] = label_values(given, stimuli, self.shown)
        return found


def _steps(phase: Phase, dt: float, origin: Origin) -> int:
    if phase.segments:
        return sum(round(segment.duration / dt) for segment in phase.segments.values())
    if phase.duration:
        return whole_steps(phase.duration, dt, origin / "duration")
    return phase.steps or DEFAULT_STEPS


def _refuse_oversized(plan: Plan, itemsize: int) -> None:
    circuit, schedule = plan.circuit, plan.schedule
    sizes = {n: math.prod(circuit.extent(n)) for n in schedule.moments if len(circuit.axes[n]) < 2}
    for name in [*schedule.states, *(n for names in schedule.rules.values() for n in names)]:
        sizes[name] = math.prod(circuit.extent(name)) * (3 if circuit.states[name].method else 1)
    if sizes:
        largest = max(sizes, key=lambda name: sizes[name])
        cure = "Shorten the delay." if largest.endswith("#line") else "Use fewer units."
        with circuit.origins[largest].blamed():
            reserve(itemsize * sum(sizes.values()), "the circuit's variables", cure)


def plan_phase(
    name: str,
    phase: Phase,
    experiment: Experiment,
    origin: Origin,
    circuit: Circuit,
    stimuli: Stimuli,
    hoist: bool,
    passed_on: Sequence[str] = (),
) -> Plan:
    if name in RESERVED_PHASES:
        raise origin.error("results use this name for something else; choose another.")
    for index, learner in enumerate(phase.learn):
        if learner not in circuit.learners:
            known = learner in circuit.shapes or learner in circuit.connections
            hint = ' Give it a "rule".' if known else suggest(learner, circuit.learners)
            raise (origin / "learn" / index).error(
                f'"{learner}" is not something that learns.{hint}'
            )
    for state in passed_on:
        if state not in circuit.states:
            raise origin.error('the next phase cannot "carry" on, since its delays are different.')
    part = phase.stimuli.part or ("train" if phase.learn else "all")
    shown = select(stimuli, phase.stimuli, origin / "stimuli", part)
    steps = _steps(phase, experiment.dt, origin)
    records = Records(circuit, phase, origin, experiment.dt, steps, len(shown))
    fits = {n: circuit.learners[n] for n in phase.learn if circuit.learners[n].form == "fit"}
    observed = [*records.taps, *(variable for fit in fits.values() for variable in fit.reads)]
    measure = probe_name(name, "measure") if phase.calibrate else None
    if measure:
        observed.append(measure)
    if phase.until == "steady" and not (observed or phase.learn):
        observed = [name for name, state in circuit.states.items() if state.initial is not None]
    until = probe_name(name, "until") if phase.until not in (None, "steady") else None
    learn = sorted(set(phase.learn))
    schedule = make_schedule(circuit, [*observed, *passed_on], learn, until, hoist)
    unkept = [f"{name}/{record.of}" for record in phase.record if not record.keep]
    plan = Plan(
        name,
        phase,
        origin,
        circuit,
        shown,
        steps,
        schedule,
        records.taps,
        records.kept,
        fits,
        measure,
        unkept,
        passed_on,
    )
    itemsize = dtype_of(experiment).itemsize
    _refuse_oversized(plan, itemsize)
    records.refuse_oversized(itemsize)
    return plan


def refuse_unfitted(plan: Plan, available: Collection[str]) -> None:
    kept = [x.variable for x in plan.kept.values() if owner_of(x.variable) not in plan.fits]
    for name in [*plan.schedule.needed, *kept]:
        given = name in available or name in plan.circuit.memory or name == STIMULUS
        if not given and name not in plan.schedule.pace:
            raise plan.origin.error(
                f'"{owner_of(name)}" is used before it is fitted. Learn it in an earlier phase.'
            )


def _check_carrying(plans: list[Plan], stimuli: Stimuli) -> None:
    if plans[0].phase.carry:
        raise (plans[0].origin / "carry").error('the first phase has no states to "carry" on from.')
    for before, plan in pairwise(plans):
        if not plan.phase.carry:
            continue
        if plan.phase.calibrate:
            raise (plan.origin / "carry").error('a phase cannot both "carry" and "calibrate".')
        sequences = sequences_of(stimuli, before.shown, before.phase, before.origin)
        if len(sequences) > 1 and len(new := np.setdiff1d(plan.shown, before.shown)):
            raise (plan.origin / "carry").error(
                f'"{before.name}" does not show {stimuli.name(int(new[0]))}, so that has no states '
                'to go on from. Show the same stimuli, or give that phase "sequences: {}".'
            )


def refuse_idle_changes(before: Circuit, after: Circuit, learned: Collection[str]) -> None:
    """A parameter that shapes first weights would do nothing to weights that have been learned."""
    for name in learned:
        if fingerprint(after.memory.get(name)) != fingerprint(before.memory.get(name)):
            raise InputError(
                f'this changes the first values of "{owner_of(name)}", which has learned since. '
                "Scale its input in the equation instead."
            )


def check_plans(plans: list[Plan], experiment: Experiment, base: Circuit, stimuli: Stimuli) -> None:
    """Refuse what would go wrong later, given the order of the phases and the data."""
    learned: set[str] = set()
    _check_carrying(plans, stimuli)
    for plan in plans:
        refuse_unfitted(plan, learned)
        if plan.phase.parameters:
            with (plan.origin / "set").blamed():
                refuse_idle_changes(base, plan.circuit, learned)
        sequences_of(stimuli, plan.shown, plan.phase, plan.origin)
        plan.labels(stimuli)
        for learner in plan.fits.values():
            if isinstance(learner.plugin, Rule):
                with learner.origin.blamed():
                    learner.plugin.check(len(plan.shown), base.shapes[owner_of(learner.reads[0])])
        learned |= {v for name in plan.phase.learn for v in plan.circuit.learners[name].writes}
        if (calibration := plan.phase.calibrate) is not None:
            parameters, name = experiment.model.parameters, calibration.parameter
            if not isinstance(parameters.get(name), int | float):
                hint = suggest(name, parameters.keys() - {name})
                raise (plan.origin / "calibrate" / "parameter").error(
                    f'"{name}" is not a parameter with a number.{hint}'
                )
