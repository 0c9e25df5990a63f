"""Everything that one point needs, built and checked: stimuli, circuit and plans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosim.circuit.build import build_circuit
from neurosim.circuit.operations import Circuit
from neurosim.circuit.protocol import Protocol
from neurosim.circuit.shapes import blank_shape
from neurosim.engines import ENGINES, Engine
from neurosim.resources.profiling import stage
from neurosim.resources.sharing import hold, settled
from neurosim.results.weights import Learned, load_learned
from neurosim.running.plan import Plan, check_plans, dtype_of, plan_phase
from neurosim.running.protocols import phase_circuit
from neurosim.spec.experiment import Experiment
from neurosim.spec.study import Point, Variant
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.preparation import load, prepare

# More than this is nearly always a measured angle, where a few set ones were meant.
MAX_FOLDS = 50


def _circuit_seed(point: Point, start: Learned | None) -> int:
    """Saved weights go with the split and the wiring of the run that learned them."""
    return start.seed if start else point.seed


@dataclass(frozen=True)
class Setup:
    point: Point
    # As the source gave them, and as the phases see them.
    loaded: Stimuli
    stimuli: Stimuli
    circuit: Circuit
    plans: dict[str, Plan]
    engine: Engine
    # What an earlier run has learned, if the experiment starts from one.
    start: Learned | None
    # Builds the circuit for these stimuli, given other parameters or a protocol.
    build: Callable[[Variant, Protocol], Circuit]

    @property
    def circuit_seed(self) -> int:
        return _circuit_seed(self.point, self.start)

    @property
    def experiment(self) -> Experiment:
        return self.point.variant.experiment

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.experiment)

    @property
    def folds(self) -> list[str]:
        """The values that this point's condition holds out, one in each fold."""
        wanted, origin = self.experiment.folds, self.point.variant.origin / "folds" / "hold_out"
        if not wanted or self.point.variant.condition not in (
            wanted.conditions or [self.point.variant.condition]
        ):
            return []
        stimuli = self.stimuli
        if self.experiment.data.mirror:
            stimuli = stimuli.take(np.flatnonzero(~stimuli.labels["mirrored"]))
        with origin.blamed():
            stimuli.complete(wanted.hold_out)
            values = stimuli.distinct(wanted.hold_out)
        if not 2 <= len(values) <= MAX_FOLDS:
            raise origin.error(
                f'folds need 2 to {MAX_FOLDS} values of "{wanted.hold_out}" to hold out in turn, '
                f"but the data has {len(values)}." + " Round them." * (len(values) > MAX_FOLDS)
            )
        return values

    def with_parameter(self, name: str, value: object) -> Setup:
        point = replace(self.point, variant=self.point.variant.with_fields({name: value}))
        return _assemble(point, self.loaded, self.stimuli, self.engine, self.start)


def _assemble(
    point: Point, loaded: Stimuli, stimuli: Stimuli, engine: Engine, start: Learned | None
) -> Setup:
    experiment, origin = point.variant.experiment, point.variant.origin
    seed, saved = _circuit_seed(point, start), start.memory if start else {}

    def build(variant: Variant, protocol: Protocol) -> Circuit:
        return build_circuit(
            variant.experiment, variant.origin, stimuli.shape, seed, protocol, saved
        )

    circuit = build(point.variant, Protocol())
    plans: dict[str, Plan] = {}
    passed_on: Sequence[str] = ()
    # Backwards, since a phase must keep up the states that the next one carries on.
    for name, phase in reversed(experiment.phases.items()):
        own = phase_circuit(name, point.variant, circuit, build)
        here = origin / "phases" / name
        plan = plan_phase(name, phase, experiment, here, own, stimuli, engine.hoists, passed_on)
        plans, passed_on = {name: plan} | plans, plan.schedule.states if phase.carry else ()
    check_plans(list(plans.values()), experiment, circuit, stimuli)
    return Setup(point, loaded, stimuli, circuit, plans, engine, start, build)


def _starting(point: Point) -> tuple[Point, Learned | None]:
    """Return what an earlier run learned, and the point with the values that it calibrated."""
    experiment, origin = point.variant.experiment, point.variant.origin / "start_from"
    if not experiment.start_from:
        return point, None
    if experiment.folds:
        raise origin.error(
            'saved weights have seen what "folds" would hold out; use one or the other.'
        )
    with origin.blamed():
        start = load_learned(experiment.start_from.run, experiment.start_from.at, point.coordinates)
    own = experiment.model.parameters
    found = {
        name: after for name, (before, after) in start.parameters.items() if own.get(name) == before
    }
    return replace(point, variant=point.variant.with_fields(found)) if found else point, start


@stage("building circuits")
def set_up(
    point: Point, given: Stimuli | None, preview: bool = False, engine: Engine | None = None
) -> Setup:
    """Build a point. Stimuli that are `given` take the place of the experiment's source."""
    point, start = _starting(point)
    experiment, origin = point.variant.experiment, point.variant.origin
    settled(given)
    with stage("reading or making stimuli"):
        loaded = given or load(experiment.data, origin / "data", preview)
    if loaded is None:
        shape = experiment.data.resize or blank_shape(experiment.model, origin / "model")
        loaded = Stimuli(np.zeros((1, *shape)), credit="No data: one blank stimulus.")
    hold(loaded)
    fold = None
    if experiment.folds and point.held_out is not None:
        fold = experiment.folds.hold_out, point.held_out
    stimuli = prepare(loaded, experiment.data, origin / "data", _circuit_seed(point, start), fold)
    hold((loaded, stimuli))
    return _assemble(point, loaded, stimuli, engine or ENGINES[experiment.engine], start)
