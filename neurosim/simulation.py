"""Stepping a circuit by hand, as in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from neurosim.api import DataArgument, ExperimentArgument, running, study_and_stimuli
from neurosim.arrays import Array, real_numbers
from neurosim.circuit.operations import owner_of, variables_in
from neurosim.circuit.operators import Dense, OneToOne, Operator, Sparse
from neurosim.circuit.protocol import Protocol
from neurosim.circuit.schedule import reset_rounds
from neurosim.errors import InputError, Location, describe_shape, suggest
from neurosim.running.carrying import States
from neurosim.running.flow import Instant
from neurosim.running.phase import PhaseRun
from neurosim.running.plan import plan_phase, refuse_idle_changes, refuse_unfitted
from neurosim.running.point import run_phases
from neurosim.running.recordings import Recordings
from neurosim.running.setup import Setup, set_up
from neurosim.spec.experiment import Phase
from neurosim.spec.fields import validate
from neurosim.spec.loading import read_experiment
from neurosim.spec.origin import Origin
from neurosim.spec.study import Point
from neurosim.spec.values import adopt
from neurosim.stimuli.collection import Stimuli


class Simulation:
    """One circuit that keeps its states between calls.

    It takes what `neurosim.run` does, or just a model. `simulation["cortex.u"]` reads or writes a
    variable, `simulation["feed.weights"]` weights, and `simulation["tau"]` a parameter.
    """

    def __init__(
        self,
        experiment: ExperimentArgument,
        data: DataArgument = None,
        seed: int | None = None,
        engine: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        condition: str | None = None,
    ) -> None:
        document = read_experiment(experiment)
        document = adopt({"model": document} if "layers" in document else document, document.where)
        if "phases" not in document:
            document.put("phases", adopt({"idle": {"steps": 1}}, document.where), document.where)
        study, given = study_and_stimuli(document, data, seed, overrides, engine)
        variant = study.variant(condition)
        with running():
            self._use(set_up(Point(variant, variant.experiment.seed), given))
        self._has_data = bool(given or variant.experiment.data.plugin)
        self._learned: dict[str, Any] = {}
        self._shown, self._calls = self.stimuli.take(np.array([0])), count()
        self.reset()

    def _use(self, setup: Setup) -> None:
        self._setup, variant = setup, setup.point.variant
        self._carrying = setup.build(variant, Protocol(carry=True))
        self._state_names = [n for n, x in setup.circuit.states.items() if x.initial is not None]

    @property
    def stimuli(self) -> Stimuli:
        return self._setup.stimuli

    @property
    def time(self) -> float:
        """The ms since the last reset."""
        return self._clock * self._setup.experiment.dt

    def reset(self) -> None:
        """Give the states their initial values, and the time 0. What was learned stays."""
        self._states: dict[str, Array] | None = None
        self._clock = self._step = 0

    def show(self, stimulus: int | Array) -> None:
        """Show an array from now on, or the data's stimulus with this index. No state is reset."""
        if isinstance(stimulus, int | np.integer):
            if not 0 <= stimulus < len(self.stimuli):
                raise InputError(f"there is no stimulus {stimulus}; there are {len(self.stimuli)}.")
            self._shown = self.stimuli.take(np.array([stimulus]))
            return
        shown = Stimuli(np.array(stimulus)[None])
        if shown.shape != self.stimuli.shape:
            if self._has_data or self._states or self._learned:
                raise InputError(
                    f"the stimulus is {describe_shape(shown.shape)}, but the circuit is built for "
                    f"{describe_shape(self.stimuli.shape)}."
                )
            self._use(set_up(self._setup.point, shown))
        self._shown = shown

    def _instant(self) -> Instant:
        circuit = self._setup.circuit
        memory = {**circuit.memory, **self._learned}
        return Instant(circuit, memory, self._shown, 0, self._clock, self._step)

    def _present(self) -> dict[str, Array]:
        """Return the states. Until they change they follow the stimulus, as initial values do."""
        if self._states is not None:
            return self._states
        instant, states = self._instant(), dict[str, Array]()
        for initial in reset_rounds(instant.circuit, self._state_names):
            values = instant.values([v for e in initial.values() for v in variables_in(e)], states)
            for name, expression in initial.items():
                shape = 1, *instant.circuit.extent(name)
                states[name] = np.broadcast_to(instant.evaluate(expression, values), shape)
        return states

    def advance(
        self,
        duration: float | str | None = None,
        *,
        steps: int | None = None,
        learn: str | Sequence[str] = (),
        **settings: Any,
    ) -> Mapping[str, Any]:
        """Go on for some ms or steps, and return what was recorded meanwhile, if anything.

        It takes a phase's other settings too, such as `until`, `record` and `period`.
        """
        where, setup = Location("advance"), replace(self._setup, stimuli=self._shown)
        if others := settings.keys() - {"until", "tolerance", "record", "period"}:
            raise InputError(f'it takes no "{min(others)}".', where)
        own = {"duration": duration, "steps": steps, "learn": learn, "stimuli": "all"}
        origin = Origin(adopt(own | settings, where), where)
        name, phase = f"call {next(self._calls)}", validate(Phase, origin)
        plan = plan_phase(
            name,
            phase,
            setup.experiment,
            origin,
            self._carrying,
            self._shown,
            setup.engine.hoists,
            self._state_names,
        )
        if plan.fits:
            raise origin.error(f'"{min(plan.fits)}" is fitted to a whole phase; use run(phase).')
        refuse_unfitted(plan, self._learned)
        start = States(self._present(), np.array([self._clock]))
        result = PhaseRun(setup, plan, self._learned, lambda _: None, start).run(
            plan.all_taps, False
        )
        self._learned |= result.learned
        self._states, self._clock = dict(result.ending.values), int(result.ending.clocks[0])
        self._step = int(result.steps_taken[0]) - 1
        recordings = Recordings(setup)
        recordings._add_phase(setup, plan, result, self._learned)
        return {
            key.partition("/")[2]: x[0] if "stimulus" in x.dims else x
            for key, x in recordings._arrays.items()
        }

    def run(self, *phases: str) -> Recordings:
        """Run some of the experiment's phases on its data, and keep what they learn."""
        for name in phases:
            if name not in self._setup.plans:
                raise InputError(f'there is no phase "{name}".{suggest(name, self._setup.plans)}')
        with running():
            recordings, _ = run_phases(self._setup, lambda *_: None, phases, self._learned)
            self._use(recordings._setup)
        self._learned = dict(recordings._memory)
        return recordings

    def _names(self) -> list[str]:
        circuit = self._setup.circuit
        variables = [n for n in circuit.axes if "#" not in n and not n.endswith(".w")]
        own = [n for n in variables if owner_of(n) in circuit.shapes or n in circuit.memory]
        weights = [f"{name}.weights" for name in circuit.connections]
        return [*own, *weights, *self._setup.experiment.model.parameters]

    def _check(self, name: str) -> None:
        if name not in self._names():
            raise InputError(f'the circuit has no "{name}".{suggest(name, self._names())}')

    def __getitem__(self, name: str) -> Any:
        """Return a copy: of a variable in its layer's shape, or of weights as (post, pre)."""
        self._check(name)
        instant, owner = self._instant(), owner_of(name)
        if "." not in name:
            return self._setup.experiment.model.parameters[name]
        if owner in instant.circuit.shapes:
            shape = instant.circuit.shapes[owner]
            values = instant.values([name], self._present())[name][0]
            return np.array(np.broadcast_to(values, instant.circuit.sizes[owner])).reshape(shape)
        if not name.endswith(".weights"):
            return np.array(instant.memory[name])
        if (weights := instant.circuit.weights(owner, self._learned)) is None:
            raise InputError(f'"{owner}" has no weights until it is fitted.')
        return np.array(weights.matrix())

    def __setitem__(self, name: str, value: Any) -> None:
        self._check(name)
        circuit, owner = self._setup.circuit, owner_of(name)
        if "." not in name:
            setup = self._setup.with_parameter(name, value)
            if (setup.circuit.shapes, setup.circuit.delays) != (circuit.shapes, circuit.delays):
                raise InputError(f'"{name}" changes a shape or a delay. Make a new Simulation.')
            refuse_idle_changes(circuit, setup.circuit, self._learned)
            self._use(setup)
        elif name.endswith(".weights"):
            self._learned[f"{owner}.w"] = self._as_weights(owner, value)
        elif name in self._state_names:
            values = _fitting(name, value, circuit.shapes[owner]).reshape(1, -1)
            self._states = {**self._present(), name: values}
        elif name in circuit.memory or name in self._learned:
            whole = circuit.axes[name] == (owner,)
            shape = circuit.shapes[owner] if whole else circuit.extent(name)
            self._learned[name] = _fitting(name, value, shape).reshape(circuit.extent(name))
        else:
            states = [state for state in self._state_names if "#" not in state]
            raise InputError(f'"{name}" is computed, so it cannot be set.{suggest(name, states)}')

    def _as_weights(self, connection: str, value: Any) -> Operator:
        circuit = self._setup.circuit
        if connection in circuit.tied:
            raise InputError(
                f'these are the weights of "{circuit.tied[connection][0]}"; set those.'
            )
        ends, before = circuit.connections[connection], circuit.weights(connection, self._learned)
        matrix = _fitting(f"{connection}.weights", value, tuple(circuit.sizes[end] for end in ends))
        if not isinstance(before, Sparse | OneToOne):
            return Dense(matrix)
        own = (
            (before.targets, before.sources)
            if isinstance(before, Sparse)
            else np.diag_indices_from(matrix)
        )
        if np.ndim(value) and np.count_nonzero(matrix) > np.count_nonzero(matrix[own]):
            raise InputError(f'"{connection}" has no synapse where some of these weights are.')
        return replace(before, values=matrix[own])

    def __repr__(self) -> str:
        return f"<neurosim.Simulation at t = {self.time:g} ms: {', '.join(self._names())}>"


def _fitting(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    values = real_numbers(np.array(value), f'"{name}"')
    if values.size > 1 and values.shape not in (shape, (np.prod(shape),)):
        raise InputError(
            f'"{name}" is {describe_shape(shape)}, not {describe_shape(values.shape)}.'
        )
    return np.resize(values, shape)
