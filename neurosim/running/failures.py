"""Saying what went wrong in a simulation: where, when, and the likely cure."""

from __future__ import annotations

import math

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import owner_of
from neurosim.engines.task import Divergence
from neurosim.errors import SimulationError
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup

_UNDEFINED = "Look for a division by zero, or the log or root of a negative number."


def _context(setup: Setup, plan: Plan, stimulus: int) -> str:
    point = f" ({setup.point})" if str(setup.point) else ""
    return f'{setup.stimuli.name(int(plan.shown[stimulus]))} in phase "{plan.name}"{point}'


def diverged(fault: Divergence, setup: Setup, plan: Plan) -> SimulationError:
    circuit, dt = setup.circuit, setup.experiment.dt
    owner, _, name = fault.variable.partition(".")
    state = circuit.states.get(fault.variable)
    origin = circuit.origins.get(fault.variable) or circuit.learners[owner].origin
    what = f'"{name}" diverged'
    if state is None or state.initial is None:
        plugin = circuit.learners[owner].plugin
        what += f' under the rule "{plugin.kind}"' if plugin else " under its rule"
        cure = "Lower the learning rate, or add a term that bounds it."
        if any(circuit.states[name].integrated for name in plan.schedule.states):
            cure += f" If the activity grew first, dt = {dt:g} ms is too large for it."
    elif state.integrated:
        cure = (
            f"Most likely dt = {dt:g} ms is too large for the fastest time constant or the "
            "strongest feedback: try a tenth of it. If it still diverges, weaken the feedback or "
            "bound the rates."
        )
    else:
        cure = "Weaken the feedback, or bound the rates."
    if math.isnan(fault.value):
        what, cure = (
            what.replace("diverged", "became NaN"),
            _UNDEFINED[:-1] + ", here or in what it reads.",
        )
    elif math.isinf(fault.value):
        cure = f"It is infinite. {_UNDEFINED} If there is none: {cure[0].lower()}{cure[1:]}"
    return SimulationError(
        f"{origin.subject}: {what} at t = {fault.clock * dt:g} ms (step {fault.clock}) of "
        f"{_context(setup, plan, fault.stimulus)}. {cure}",
        origin.where,
    )


def undefined(variable: str, values: Array, setup: Setup, plan: Plan) -> SimulationError:
    place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
    origin = (
        setup.circuit.origins.get(variable) or setup.circuit.learners[owner_of(variable)].origin
    )
    name = variable.partition(".")[2].replace("#value", "measure")
    return SimulationError(
        f'{origin.subject}: "{name}" is {values[place]} for '
        f"{_context(setup, plan, int(place[0]))}. {_UNDEFINED}",
        origin.where,
    )
