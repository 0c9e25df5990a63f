"""Running one phase: the front end, the steps, what follows them, and the fits."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import STIMULUS, Memory, Noise, owner_of, reads, variables_in
from neurosim.circuit.schedule import Pace
from neurosim.circuit.shapes import check_weights
from neurosim.engines.batch import compute
from neurosim.engines.task import Divergence, Engine, Outcome, Tap, Task
from neurosim.errors import InputError, describe_shape
from neurosim.kinds import Activity, Rule
from neurosim.running.failures import diverged, undefined
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup
from neurosim.seeding import random_stream, stream_key
from neurosim.sharing import shared
from neurosim.stimuli.selection import present, sequences_of


@dataclass(frozen=True)
class PhaseResult:
    # Each (stimuli, times, units).
    recordings: Mapping[Tap, Array]
    steps_taken: Array
    stopped: Array
    memory: Memory


@dataclass
class PhaseRun:
    setup: Setup
    plan: Plan
    # What earlier phases have learned.
    learned: Memory
    engine: Engine
    progress: Callable[[float], None]

    def __post_init__(self) -> None:
        self.circuit, self.schedule = self.setup.circuit, self.plan.schedule
        self.memory = {**self.circuit.memory, **self.learned}
        self.count = len(self.plan.shown)

    def run(self, taps: Sequence[Tap]) -> PhaseResult:
        plan = self.plan
        sequences = sequences_of(self.setup.stimuli, plan.shown, plan.phase, plan.origin)
        taps = [*taps, *(Tap(learner.reads[0]) for learner in plan.fits.values())]
        sources = [source for tap in taps for source in self.sources(tap)]
        fixed = self.front([tap.variable for tap in sources])
        outcome = self.steps(sequences, fixed, [tap for tap in sources if self.moves(tap.variable)])
        recordings = {tap: self.recording(tap, fixed, outcome) for tap in taps}
        learned = {**self.learned, **outcome.learned}
        for name, learner in plan.fits.items():
            learned |= self.fit(name, recordings[Tap(learner.reads[0])][:, 0], sequences)
        return PhaseResult(recordings, outcome.steps_taken, outcome.stopped, learned)

    def moves(self, variable: str) -> bool:
        return self.schedule.pace.get(variable, Pace.FIXED) != Pace.FIXED

    def values_read(self, name: str) -> list[str]:
        """Return what an operation reads, apart from weights and fits."""
        return [v for v in reads(self.circuit.operations[name]) if self.is_value(v)]

    def is_value(self, variable: str) -> bool:
        return isinstance(self.memory.get(variable), np.ndarray | None)

    def sources(self, tap: Tap) -> list[Tap]:
        """Return what must be kept during the steps to give a recording after them."""
        if tap.variable not in self.schedule.back:
            return [tap]
        return [s for v in self.values_read(tap.variable) for s in self.sources(Tap(v, tap.period))]

    def front(self, recorded: list[str]) -> dict[str, Array]:
        """Compute what depends on the stimulus alone. Each value is dropped once it has served."""
        circuit, schedule, images = self.circuit, self.schedule, self.setup.stimuli.images
        images = images if self.count == len(images) else images[self.plan.shown]
        values = {STIMULUS: images.reshape(self.count, -1).astype(self.setup.dtype, copy=False)}
        needed = [
            *recorded,
            *(v for name in schedule.moments for v in reads(circuit.operations[name])),
        ]
        needed += [v for name in schedule.updates for v in circuit.learners[name].reads]
        for name in [*schedule.states, *(n for names in schedule.rules.values() for n in names)]:
            needed += variables_in(circuit.states[name].change) + variables_in(
                circuit.states[name].initial
            )
        uses = Counter([*needed, *(v for name in schedule.front for v in self.values_read(name))])
        for name in uses:
            if name in self.memory and self.is_value(name) and not self.moves(name):
                values[name] = np.asarray(self.memory[name], self.setup.dtype).reshape(1, -1)
        for name in schedule.front:
            values[name] = compute(circuit, name, values, self.memory, self.setup.dtype)
            for source in self.values_read(name):
                uses[source] -= 1
                if not uses[source]:
                    del values[source]
        return {name: np.ascontiguousarray(value) for name, value in values.items()}

    def steps(self, sequences: list[Array], fixed: Mapping[str, Array], taps: list[Tap]) -> Outcome:
        plan, schedule, setup = self.plan, self.schedule, self.setup
        steady = plan.phase.tolerance if plan.phase.until == "steady" else None
        if not (schedule.moments or schedule.states or schedule.learning):
            taken = np.full(self.count, 1 if steady else plan.steps)
            return Outcome({}, taken, np.full(self.count, bool(steady)), {})
        seed = setup.point.seed
        rng = random_stream(seed, "order", plan.name)
        noisy = [
            name for name in schedule.moments if isinstance(self.circuit.operations[name], Noise)
        ]
        # A time course holds its last value after its stimulus has stopped.
        last_values = [Tap(tap.variable) for tap in taps if plan.phase.until]
        task = Task(
            self.circuit,
            schedule,
            self.memory,
            fixed,
            present(sequences, plan.phase, schedule.learning, rng),
            self.count,
            list(dict.fromkeys([*taps, *last_values])),
            setup.experiment.dt,
            setup.dtype,
            plan.steps,
            steady,
            {name: stream_key(seed, "noise", plan.name, name) for name in noisy},
            self.progress,
        )
        try:
            return self.engine(task)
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
            return result.reshape(self.count, times, -1)
        if not self.moves(name):
            return fixed[name][:, None]
        values = outcome.recordings[tap][:, :times]
        if tap.period and self.plan.phase.until:
            for course, last, taken in zip(
                values, outcome.recordings[Tap(name)], outcome.steps_taken, strict=True
            ):
                course[taken // tap.period :] = last
        return values

    def recording(self, tap: Tap, fixed: Mapping[str, Array], outcome: Outcome) -> Array:
        times = 1
        if tap.period:
            longest = math.ceil(outcome.steps_taken.max() / tap.period)
            times = min(longest, self.plan.steps // tap.period)
        values = self.values(tap, fixed, outcome, times)
        if not np.isfinite(values).all():
            raise undefined(tap.variable, values, self.setup, self.plan)
        shape = self.count, times, self.circuit.sizes.get(owner_of(tap.variable), 1)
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
        activity = Activity(
            values[order].astype(np.float64, copy=False).reshape(-1, *shape), starts
        )
        with learner.origin.blamed():
            result: Any = shared(learner.plugin.fit, activity)
            if name in circuit.connections:
                result = check_weights(result, circuit.connections[name], dict(circuit.shapes))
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
        return np.broadcast_to(values.ravel(), (units,))
