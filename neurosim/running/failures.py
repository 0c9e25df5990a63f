"""Saying what went wrong in a simulation: where, when, and the likely cure."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Clock, Frame, Noise, Reduce, Send, owner_of, variables_in
from neurosim.engines.task import Divergence, Swing
from neurosim.equations.tree import Call, walk
from neurosim.errors import SimulationError
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup

# The longest step, in time constants, after which a decay is still monotone and slower for less.
_LONGEST_STEP = {"euler": 1.0, "rk4": 1.6, "exponential_euler": math.inf}
_JUMPS = {"<", "<=", ">", ">=", "==", "!=", "%", "floor", "ceil"}
_UNDEFINED = "Look for a division by zero, or the log or root of a negative number."


def _context(setup: Setup, plan: Plan, stimulus: int) -> str:
    point = f" ({setup.point})" if str(setup.point) else ""
    return f'{setup.stimuli.name(int(plan.shown[stimulus]))} in phase "{plan.name}"{point}'


def diverged(fault: Divergence, setup: Setup, plan: Plan) -> SimulationError:
    circuit, dt = plan.circuit, setup.experiment.dt
    owner, _, name = fault.variable.partition(".")
    state = circuit.states.get(fault.variable)
    origin = circuit.origins.get(fault.variable) or circuit.learners[owner].origin
    what = f'"{name.partition("#")[0] or "a delayed value"}" diverged'
    if state is None or state.initial is None:
        plugin = circuit.learners[owner].plugin
        what += f' under the rule "{plugin.kind}"' if plugin else " under its rule"
        cure = "Lower the learning rate, or add a term that bounds it."
        if any(circuit.states[name].method for name in plan.schedule.states):
            cure += f" If the activity grew first, dt = {dt:g} ms is too large for it."
    elif state.method:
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
    origin = plan.circuit.origins.get(variable) or plan.circuit.learners[owner_of(variable)].origin
    name = variable.partition(".")[2].replace("#value", "measure")
    return SimulationError(
        f'{origin.subject}: "{name}" is {values[place]} for '
        f"{_context(setup, plan, int(place[0]))}. {_UNDEFINED}",
        origin.where,
    )


def check_step(plan: Plan, dt: float) -> None:
    """Refuse a step that is too long for a time constant that is known before the run."""
    for name in plan.schedule.states:
        state, origin = plan.circuit.states[name], plan.circuit.origins[name]
        if state.method and dt > _LONGEST_STEP[state.method] * state.time_constant * (1 + 1e-9):
            raise SimulationError(
                f'{origin.subject}: dt = {dt:g} ms is too large for "{name.partition(".")[2]}", '
                f"whose time constant is {state.time_constant:.3g} ms in phase "
                f'"{plan.name}", so from t = 0 it would have overshot or diverged. '
                f'Try dt = {state.time_constant / 10:.1g}, or "method: exponential_euler".',
                origin.where,
            )


def _jumps(plan: Plan, state: str) -> bool:
    """Say whether a state's derivative can jump, so that it may chatter at any dt."""
    circuit = plan.circuit
    for name in circuit.history([state]):
        operation, other = circuit.operations.get(name), circuit.states.get(name)
        winners = isinstance(operation, Reduce) and operation.function == "winners"
        stepped = other and not (other.method or other.initial is None or "#" in name)
        if winners or stepped or isinstance(operation, Frame):
            return True
        expression = other.derivative if other else getattr(operation, "expression", None)
        calls = [x for x in walk(expression) if isinstance(x, Call)] if expression else []
        tested = [v for x in calls if x.function in _JUMPS for v in variables_in(x)]
        if circuit.upstream(tested) & set(plan.schedule.states):
            return True
    return False


def _verdict(swing: Swing, plan: Plan, state: str) -> str | None:
    """Say whether a state's overshoots are "wrong", "doubtful" or merely "coarse"."""
    circuit = plan.circuit
    history = circuit.history([state])
    kinds = {type(circuit.operations.get(name)) for name in history}
    if Noise in kinds:
        # Noise turns a state round now and then by itself.
        return "wrong" if swing.alternating > 0.7 * swing.windows >= 5 else None
    # An input that changes in time can turn a state round too, though not at every step.
    timed = bool(kinds & {Clock, Frame} or history & circuit.delays.keys())
    if swing.sustained or (swing.repeated and not timed):
        return "doubtful" if _jumps(plan, state) else "wrong"
    carriers = [x for x in history if isinstance(circuit.operations.get(x), Send | Reduce)]
    loops = state in circuit.history(carriers)
    if swing.swinging and (not timed or (loops and 4 * swing.repeated > swing.windows)):
        return "doubtful"
    coarse = 2 * swing.rough > swing.windows >= 4 and circuit.states[state].method != "rk4"
    return "coarse" if coarse and (loops or not timed) and not _jumps(plan, state) else None


def check_swings(swings: Sequence[tuple[str, Swing]], setup: Setup, plan: Plan) -> str | None:
    """Fail if a state kept overshooting. Return a note if that died down, or may be meant."""
    dt, note = setup.experiment.dt, None
    for name, swing in sorted(swings, key=lambda found: (found[0], -found[1].worst)):
        if not (swing.rough or swing.swinging) or not (verdict := _verdict(swing, plan, name)):
            continue
        where = _context(setup, plan, int(swing.stimulus))
        what = f"kept overshooting, at t = {swing.clock * dt:g} ms of {where}"
        cause = (
            f"dt = {dt:g} ms is too large for the fastest time constant or the strongest feedback"
        )
        if verdict == "wrong":
            origin = plan.circuit.origins[name]
            raise SimulationError(
                f'{origin.subject}: "{name.partition(".")[2]}" {what}, and would have diverged or '
                f"stayed wrong. {cause}: try a tenth of it.",
                origin.where,
            )
        if verdict == "coarse":
            note = note or (
                f'"{name}" keeps turning within a few steps of dt = {dt:g} ms, so its swings may '
                'be made by the method. Compare with a tenth of dt, or with "method: rk4"'
            )
        else:
            note = f'"{name}" {what}. Unless it follows a jump, {cause}: compare with a tenth of it'
    return note
