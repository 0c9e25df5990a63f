"""Finding the value of a parameter that gives a wanted activity, on the training stimuli."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from neurosim.circuit.operations import Memory
from neurosim.engines.task import Tap
from neurosim.errors import SimulationError
from neurosim.running.phase import PhaseRun
from neurosim.running.setup import Setup
from neurosim.spec.data import Selection
from neurosim.spec.experiment import Calibration
from neurosim.stimuli.selection import select

MAX_TRIALS = 30


def _near_enough(found: float, wanted: Calibration) -> bool:
    return abs(found - wanted.target) <= wanted.tolerance * (abs(wanted.target) or 1)


def search(
    measure: Callable[[float], float], start: float, wanted: Calibration
) -> dict[float, float]:
    """Return the trials of a search for the target. It takes the measure to be monotone.

    It works outwards from the start, because the ends of the range are often slow or unstable.
    """
    low, high = wanted.between
    trials: dict[float, float] = {}

    def miss(value: float) -> float:
        # Counts of active units fall about exponentially, so their logarithm is nearly linear.
        if wanted.target > 0 and min(trials.values()) > 0:
            return math.log(trials[value] / wanted.target)
        return trials[value] - wanted.target

    def root(a: float, b: float) -> float:
        return a - miss(a) * (b - a) / (miss(b) - miss(a))

    def next_value() -> float | None:
        tried = sorted(trials)
        for a, b in pairwise(tried):
            if miss(a) * miss(b) < 0:
                if b - a < 1e-6 * (high - low):
                    return None
                margin = (b - a) / (10 if len(tried) % 3 else 2)
                return min(max(root(a, b), a + margin), b - margin)
        first, last = tried[0], tried[-1]
        reach = max(2 * (last - first), 0.1 * abs(first) or 0.02 * (high - low))
        if miss(first) == miss(last):
            # No slope yet: widen the search on the side that has more room.
            value = last + reach if high - last >= first - low else first - reach
        else:
            inwards = tried[::-1] if abs(miss(last)) < abs(miss(first)) else tried
            end, inner = inwards[0], next(v for v in inwards if miss(v) != miss(inwards[0]))
            distance = min(max(abs(root(inner, end) - end), reach / 8), 2 * reach)
            value = end + math.copysign(distance, end - inner)
        value = min(max(value, low), high)
        return None if value in trials else value

    value: float | None = min(max(start, low), high)
    while value is not None and len(trials) < MAX_TRIALS:
        trials[value] = measure(value)
        if _near_enough(trials[value], wanted):
            break
        value = next_value()
    return trials


def calibrate(
    setup: Setup, phase: str, learned: Memory, progress: Callable[[float], None]
) -> tuple[Setup, str | None]:
    """Return the setup with the parameter's new value, and a note if it only comes near."""
    plan = setup.plans[phase]
    wanted, origin = plan.phase.calibrate, plan.origin / "calibrate"
    assert wanted and plan.measure
    tap = Tap(plan.measure)
    like_the_phase = Selection.model_construct(
        filter=plan.phase.stimuli.filter, at_most=wanted.stimuli
    )
    shown = select(setup.stimuli, like_the_phase, origin, "train")

    def measure(value: float) -> float:
        trial = setup.with_parameter(wanted.parameter, value)
        run = PhaseRun(trial, replace(trial.plans[phase], shown=shown, fits={}), learned, progress)
        try:
            return float(run.run([tap]).recordings[tap].mean())
        except SimulationError as error:
            message = (
                f"{error.message} This was while calibrating, at {wanted.parameter} = {value:g}."
            )
            raise SimulationError(message, error.where) from None

    trials = search(measure, setup.experiment.model.parameters[wanted.parameter], wanted)
    best = min(trials, key=lambda value: abs(trials[value] - wanted.target))
    nearest = f"the nearest is {trials[best]:.4g}, at {wanted.parameter} = {best:.4g}"
    note = None
    if not _near_enough(trials[best], wanted):
        note = f"{wanted.measure} jumps past its target of {wanted.target:g}; {nearest}"
        if not min(trials.values()) < wanted.target < max(trials.values()):
            note = (
                f'no "{wanted.parameter}" between {wanted.between[0]:g} and {wanted.between[1]:g} '
                f"makes {wanted.measure} {wanted.target:g}; {nearest}"
            )
            if wanted.out_of_reach == "fail":
                cure = 'Widen "between", or change the target.'
                raise SimulationError(f"{origin.subject}: {note}. {cure}", origin.where)
    return setup.with_parameter(wanted.parameter, best), note
