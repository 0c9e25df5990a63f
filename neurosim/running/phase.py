"""Running one phase: the front end, the steps, what follows them, and the fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Given, Memory, Noise, owner_of, reads
from neurosim.circuit.shapes import check_weights
from neurosim.engines.batch import compute
from neurosim.engines.task import Divergence, Outcome, Tap, Task
from neurosim.engines.updates import bounded_fit
from neurosim.errors import InputError, Location, describe_shape
from neurosim.extending.kinds import Activity, Rule
from neurosim.resources.memory import LARGE, blocks
from neurosim.resources.profiling import stage
from neurosim.resources.sharing import shared_as
from neurosim.running.carrying import States, sequence_ends
from neurosim.running.failures import check_step, check_swings, diverged, undefined
from neurosim.running.front import front_end
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup
from neurosim.seeding import random_stream, stream_key
from neurosim.spec.origin import Origin
from neurosim.stimuli.selection import Presentations, present, sequences_of


@dataclass(frozen=True)
class PhaseResult:
    # Each (stimuli, times, units).
    recordings: Mapping[Tap, Array]
    steps_taken: Array
    stopped: Array
    clocks: Array
    # What this phase has changed.
    learned: Memory
    # Of the states that the plan passes on.
    ending: States
    note: str | None


def _some(values: Array, tap: Tap) -> Array:
    return values[..., list(tap.units)] if tap.units and values.shape[2] > 1 else values


@dataclass
class PhaseRun:
    setup: Setup
    plan: Plan
    # What earlier phases have learned.
    learned: Memory
    progress: Callable[[float], None]
    # What the states start from, if the phase carries them on.
    start: States | None = None

    def __post_init__(self) -> None:
        self.circuit, self.schedule = self.plan.circuit, self.plan.schedule
        self.memory = {**self.circuit.memory, **self.learned}
        self.count = len(self.plan.shown)
        saved = self.setup.start.epochs if self.setup.start and self.schedule.learning else {}
        self.epochs_before = saved.get(self.plan.name, 0)

    def run(self, taps: Sequence[Tap], share: bool = True) -> PhaseResult:
        check_step(self.plan, self.setup.experiment.dt)
        # Learning is slow and its result is small, and conditions often differ only after it.
        if self.plan.phase.learn and share:
            return shared_as(self.content(taps), lambda: self.simulate(taps))
        return self.simulate(taps)

    def noisy(self) -> list[str]:
        return [n for n in self.schedule.moments if isinstance(self.circuit.operations[n], Noise)]

    def content(self, taps: Sequence[Tap]) -> object:
        """Return all that the phase's result depends on."""
        setup, plan, circuit, needed = self.setup, self.plan, self.circuit, self.schedule.needed
        tables = circuit.operations, circuit.states, circuit.axes, self.memory
        parts = {name: [table.get(name) for table in tables] for name in needed}
        constants = {name: circuit.constants[name] for name in circuit.constants_of(needed)}
        learners = [
            replace(circuit.learners[name], origin=Origin(None, Location("")))
            for name in plan.phase.learn
        ]
        seed = setup.point.seed if self.schedule.learning or self.noisy() else None
        circumstances = (
            plan.name,
            plan.phase,
            plan.shown,
            plan.passed_on,
            self.start,
            self.epochs_before,
            plan.steps,
            setup.stimuli,
            setup.dtype,
            setup.engine,
        )
        return (
            parts,
            constants,
            learners,
            circuit.shapes,
            circuit.connections,
            circumstances,
            taps,
            seed,
        )

    def simulate(self, taps: Sequence[Tap]) -> PhaseResult:
        plan = self.plan
        sequences = sequences_of(self.setup.stimuli, plan.shown, plan.phase, plan.origin)
        fitted = {name: Tap(learner.reads[0]) for name, learner in plan.fits.items()}
        sources = [source for tap in [*taps, *fitted.values()] for source in self.sources(tap)]
        fixed = self.front([tap.variable for tap in sources])
        rng = random_stream(self.setup.point.seed, "order", plan.name)
        # Epochs go on from a saved run's, as if it had not stopped.
        phase = plan.phase.model_copy(update={"epochs": self.epochs_before + plan.phase.epochs})
        order = present(sequences, phase, self.schedule.learning, rng)
        shown_before = self.epochs_before * sum(map(len, sequences))
        order = Presentations(
            order.stimuli[shown_before:], order.resets[shown_before:], shown_before
        )
        moving = [tap for tap in sources if self.moves(tap.variable)]
        outcome = self.steps(order, fixed, [*moving, *map(Tap, plan.passed_on)])
        note = check_swings(outcome.swings, self.setup, plan)
        learned = dict(outcome.learned)
        for name, tap in fitted.items():
            learned |= self.fit(name, self.recording(tap, fixed, outcome)[:, 0], sequences)
        recordings = {tap: self.recording(tap, fixed, outcome) for tap in taps}
        last = {name: outcome.recordings[Tap(name)][:, 0] for name in plan.passed_on}
        ending = States(last, outcome.clocks).take(sequence_ends(order, self.count))
        return PhaseResult(
            recordings, outcome.steps_taken, outcome.stopped, outcome.clocks, learned, ending, note
        )

    def moves(self, variable: str) -> bool:
        return not self.schedule.is_fixed(variable)

    def values_read(self, name: str) -> list[str]:
        """Return what an operation reads, apart from weights and fits."""
        sources = reads(self.circuit.operations[name])
        return [v for v in sources if isinstance(self.memory.get(v), np.ndarray | None)]

    def sources(self, tap: Tap) -> list[Tap]:
        """Return what must be kept during the steps to give a recording after them."""
        if tap.variable not in self.schedule.back:
            # A value that all units share is kept once.
            return [tap if self.circuit.axes[tap.variable] else tap._replace(units=None)]
        return [s for v in self.values_read(tap.variable) for s in self.sources(Tap(v, tap.period))]

    def front(self, recorded: list[str]) -> dict[str, Array]:
        circuit, schedule = self.circuit, self.schedule
        wanted = {*recorded, *(v for name in schedule.moments for v in self.values_read(name))}
        wanted |= {v for name in schedule.updates for v in circuit.learners[name].reads}
        for name in [*schedule.states, *(n for names in schedule.rules.values() for n in names)]:
            wanted |= set(circuit.states[name].reads)
        given = self.plan.labels(self.setup.stimuli)
        for name in schedule.front:
            if isinstance(source := circuit.operations[name], Given) and source.sort == "state":
                assert self.start
                given[name] = self.start.values[source.name]
        with stage(f"phase {self.plan.name}: before the steps"):
            return front_end(self.setup, self.plan, self.memory, wanted, given)

    def steps(self, order: Presentations, fixed: Mapping[str, Array], taps: list[Tap]) -> Outcome:
        plan, schedule, setup = self.plan, self.schedule, self.setup
        steady = plan.phase.tolerance if plan.phase.until == "steady" else None
        clocks = self.start.clocks if self.start else np.zeros(self.count, np.int64)
        if not (schedule.moments or schedule.states or schedule.learning):
            taken = np.full(self.count, 1 if steady else plan.steps)
            return Outcome({}, taken, np.full(self.count, bool(steady)), {}, clocks + taken, 0)
        seed = setup.point.seed
        # A time course holds its last value after its stimulus has stopped.
        last_values = [
            tap._replace(period=0) for tap in taps if plan.phase.until and not tap.overall
        ]
        task = Task(
            plan.name,
            self.circuit,
            schedule,
            self.memory,
            fixed,
            order,
            self.count,
            clocks,
            list(dict.fromkeys([*taps, *last_values])),
            setup.experiment.dt,
            setup.dtype,
            plan.steps,
            steady,
            {name: stream_key(seed, "noise", plan.name, name) for name in self.noisy()},
            self.progress,
        )
        try:
            with stage(f"phase {plan.name}: steps"):
                return setup.engine.run(task)
        except Divergence as fault:
            raise diverged(fault, setup, plan) from None

    def values(self, tap: Tap, fixed: Mapping[str, Array], outcome: Outcome, times: int) -> Array:
        """Return (stimuli or 1, times or 1, units or 1)."""
        name = tap.variable
        if name in self.schedule.back:
            inputs = {}
            for source in self.values_read(name):
                values = self.values(Tap(source, tap.period), fixed, outcome, times)
                whole = np.broadcast_to(values, (self.count, times, values.shape[2]))
                inputs[source] = whole.reshape(self.count * times, -1)
            result = compute(self.circuit, name, inputs, self.memory, self.setup.dtype)
            return _some(result.reshape(self.count, times, -1), tap)
        if not self.moves(name):
            return _some(fixed[name][:, None], tap)
        (tap,) = self.sources(tap)
        values = outcome.recordings[tap][:, :times]
        if tap.period and self.plan.phase.until and not tap.overall:
            ends = outcome.recordings[tap._replace(period=0)]
            for course, last, taken in zip(values, ends, outcome.steps_taken, strict=True):
                course[taken // tap.period :] = last
        return values

    def recording(self, tap: Tap, fixed: Mapping[str, Array], outcome: Outcome) -> Array:
        if tap.overall:
            return self.values(tap, fixed, outcome, outcome.total_steps // tap.period)
        times = 1
        if tap.period:
            longest = math.ceil(outcome.steps_taken.max() / tap.period)
            times = min(longest, self.plan.steps // tap.period)
        values = self.values(tap, fixed, outcome, times)
        if not all(np.isfinite(values[block]).all() for block in blocks(values)):
            raise undefined(tap.variable, values, self.setup, self.plan)
        units = len(tap.units) if tap.units else self.circuit.sizes.get(owner_of(tap.variable), 1)
        shape = self.count, times, units
        if values.shape == shape and self.moves(tap.variable) and values.flags.writeable:
            return values
        # Others may hold the same array, so this is a read-only view.
        return np.broadcast_to(values, shape)

    def fit(self, name: str, values: Array, sequences: list[Array]) -> dict[str, Any]:
        learner, circuit = self.plan.fits[name], self.circuit
        assert learner.plugin is not None
        direction = self.plan.phase.sequences.direction if self.plan.phase.sequences else ""
        order = np.concatenate([s[::-1] if direction == "backward" else s for s in sequences])
        starts = np.concatenate([np.arange(len(sequence)) == 0 for sequence in sequences])
        shape = circuit.shapes[owner_of(learner.reads[0])]
        fit = learner.plugin.fit

        def fitted() -> Any:
            # The fit gets its own copy, unless that is large and a read-only view will do.
            whole = values.nbytes > LARGE and np.array_equal(order, np.arange(len(values)))
            own = np.broadcast_to(values, values.shape) if whole else values[order]
            return fit(Activity(own.astype(np.float64, copy=False).reshape(-1, *shape), starts))

        with learner.origin.blamed(), stage(f"phase {self.plan.name}: fitting {name}"):
            result: Any = shared_as((fit, values, order, starts, shape), fitted)
            if name in circuit.connections:
                giver = f'the rule "{learner.plugin.kind}"'
                result = check_weights(result, circuit.connections[name], circuit.shapes, giver)
                result = bounded_fit(learner.bounds, result)
            elif isinstance(learner.plugin, Rule):
                return {v: self.layer_variable(v, result) for v in learner.writes}
        return {learner.writes[0]: result}

    def layer_variable(self, variable: str, fitted: Any) -> Array:
        layer, _, name = variable.partition(".")
        if not isinstance(fitted, Mapping) or name not in fitted:
            raise InputError(f'its rule did not give the variable "{name}".')
        values, units = np.asarray(fitted[name], np.float64), self.circuit.sizes[layer]
        if values.size not in (1, units):
            found = describe_shape(values.shape)
            raise InputError(f'its rule gave {found} values of "{name}", but it has {units} units.')
        if not np.isfinite(values).all():
            raise InputError(f'its rule gave values of "{name}" that are not finite.')
        return np.broadcast_to(values.ravel(), (units,))
