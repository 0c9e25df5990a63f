"""Everything that one point needs, built and checked: stimuli, circuit and plans."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosim.circuit.build import build_circuit
from neurosim.circuit.operations import Circuit
from neurosim.circuit.shapes import blank_shape
from neurosim.running.plan import Plan, check_plans, plan_phase
from neurosim.spec.experiment import Experiment
from neurosim.spec.study import Point
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.preparation import load, prepare


@dataclass(frozen=True)
class Setup:
    point: Point
    # As the source gave them, and as the phases see them.
    loaded: Stimuli
    stimuli: Stimuli
    circuit: Circuit
    plans: dict[str, Plan]

    @property
    def experiment(self) -> Experiment:
        return self.point.variant.experiment

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.experiment.precision == "single" else np.float64)

    def with_parameter(self, name: str, value: float) -> Setup:
        point = replace(self.point, variant=self.point.variant.with_parameter(name, value))
        return _assemble(point, self.loaded, self.stimuli)


def _assemble(point: Point, loaded: Stimuli, stimuli: Stimuli) -> Setup:
    experiment, origin = point.variant.experiment, point.variant.origin
    circuit = build_circuit(experiment, origin, stimuli.shape, point.seed)
    plans = {
        name: plan_phase(name, experiment, origin, circuit, stimuli) for name in experiment.phases
    }
    check_plans(list(plans.values()), experiment, circuit, stimuli)
    return Setup(point, loaded, stimuli, circuit, plans)


def set_up(point: Point, given: Stimuli | None, preview: bool = False) -> Setup:
    """Build a point. Stimuli that are `given` take the place of the experiment's source."""
    experiment, origin = point.variant.experiment, point.variant.origin
    loaded = given or load(experiment.data, origin / "data", preview)
    if loaded is None:
        shape = experiment.data.resize or blank_shape(experiment.model, origin / "model")
        loaded = Stimuli(np.zeros((1, *shape)), credit="No data: one blank stimulus.")
    return _assemble(point, loaded, prepare(loaded, experiment.data, origin / "data", point.seed))
