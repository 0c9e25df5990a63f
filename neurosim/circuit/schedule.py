"""The one ordered schedule of a step, which every engine follows.

For each stimulus: SHOW, then the rounds of a reset if one is due. For each step: STEP, in
which all states advance from their old values; AFTER; OBSERVE, if the step is recorded or is
the stimulus's last; and then the rules. An operation runs only at the moments that need it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from neurosim.circuit.operations import (
    Circuit,
    Clock,
    Frame,
    Given,
    Noise,
    Past,
    Transform,
    owner_of,
    reads,
    variables_in,
)
from neurosim.equations.tree import Expression, Number, Symbol

SHOW, STEP, AFTER, OBSERVE, LEARN_STEP, LEARN_STIMULUS, RESET = (1 << bit for bit in range(7))
# Round r of a reset is the moment RESET << r, and moments are the bits of one integer.
MAX_ROUNDS = 55


class Pace(IntEnum):
    """How often a variable's value can change in a phase."""

    FIXED = 0  # given the stimulus
    STIMULUS = 1  # with weights that learn once a stimulus
    STEP = 2  # between steps, with weights, noise, frames or segments
    STATE = 3  # within a step


@dataclass(frozen=True)
class Schedule:
    # Operations that depend on the stimulus alone: done once, for all stimuli, before the steps.
    front: tuple[str, ...]
    # Operations of the steps, in dependency order, each with its moments.
    moments: Mapping[str, int]
    # Operations behind a plugin layer that reads a state: done on the recordings afterwards.
    back: tuple[str, ...]
    # The rounds of a reset. The states of one round take their values together.
    resets: tuple[Mapping[str, Expression], ...]
    states: tuple[str, ...]
    # The states that a step assigns. A delay's line changes by itself.
    advancing: tuple[str, ...]
    # The variables of the equation rules that learn, under LEARN_STEP and LEARN_STIMULUS.
    rules: Mapping[int, tuple[str, ...]]
    # The learners that have a NumPy rule.
    updates: tuple[str, ...]
    until: str | None
    pace: Mapping[str, Pace]
    # Every variable that the phase reads or changes.
    needed: tuple[str, ...]

    def is_fixed(self, variable: str) -> bool:
        return self.pace.get(variable, Pace.FIXED) == Pace.FIXED

    @property
    def learning(self) -> bool:
        return bool(self.updates or any(self.rules.values()))


def _inputs(expressions: Iterable[Expression | None]) -> list[str]:
    return [name for expression in expressions for name in variables_in(expression)]


def reset_rounds(circuit: Circuit, states: Sequence[str]) -> list[dict[str, Expression]]:
    """Order initial values by what they read. Those that read each other find zeros."""
    initial = {name: circuit.states[name].initial or Number(0) for name in states}
    waits = {name: circuit.upstream(variables_in(initial[name])) & set(states) for name in states}
    for middle in states:
        for name in states:
            if middle in waits[name]:
                waits[name] |= waits[middle]
    looped: dict[str, Expression] = {name: Number(0) for name in states if name in waits[name]}
    rounds = [looped] if looped else []
    while waits:
        ready = [a for a in waits if all(a in waits[b] for b in waits[a] if b in waits)]
        rounds.append({name: initial[name] for name in ready})
        waits = {name: others for name, others in waits.items() if name not in ready}
        if len(rounds) > MAX_ROUNDS:
            message = f"over {MAX_ROUNDS} initial values depend on one another in a chain."
            raise circuit.origins[ready[0]].error(message)
    return rounds


def make_schedule(
    circuit: Circuit, observed: Sequence[str], learn: Sequence[str], until: str | None, hoist: bool
) -> Schedule:
    """Schedule what it takes to observe some variables while some learners learn.

    Unless `hoist` is set, the front has only copies, plugin layers, and what those read.
    """
    pace: dict[str, Pace] = {}
    rules: dict[int, tuple[str, ...]] = {LEARN_STEP: (), LEARN_STIMULUS: ()}
    wanted = {AFTER: [until] if until else [], OBSERVE: list(observed)}
    for learner in (circuit.learners[name] for name in sorted(learn)):
        if learner.form == "fit":
            continue
        pace |= dict.fromkeys(learner.writes, Pace.STEP if learner.each_step else Pace.STIMULUS)
        inputs = list(learner.reads)
        if learner.form == "equations":
            rules[LEARN_STEP if learner.each_step else LEARN_STIMULUS] += learner.writes
            inputs = _inputs(circuit.states[name].change for name in learner.writes)
        wanted[AFTER if learner.each_step else OBSERVE] += inputs

    needed = circuit.history([*wanted[AFTER], *wanted[OBSERVE]])
    states = [n for n, state in circuit.states.items() if n in needed and state.initial is not None]
    pace |= dict.fromkeys(states, Pace.STATE)
    resets = reset_rounds(circuit, states)
    at = {
        STEP: circuit.upstream(_inputs(circuit.states[name].change for name in states)),
        AFTER: circuit.upstream(wanted[AFTER]),
        OBSERVE: circuit.upstream(wanted[OBSERVE]),
    } | {RESET << r: circuit.upstream(_inputs(values.values())) for r, values in enumerate(resets)}
    feeding_rules = circuit.upstream(name for name in wanted[OBSERVE][len(observed) :])

    filters = [n for n, operation in circuit.operations.items() if isinstance(operation, Transform)]
    outside = circuit.upstream(filters)
    front, back, moments = [], [], {}
    for name, operation in circuit.operations.items():
        if name not in needed:
            continue
        paces = [pace.get(source, Pace.FIXED) for source in reads(operation)]
        if operation == Clock() or isinstance(operation, Past):
            paces.append(Pace.STATE)
        elif isinstance(operation, Clock | Noise | Frame):
            paces.append(Pace.STEP)
        # Synapses are too many to keep for all stimuli, and the engine must test `until` itself.
        if name == until or circuit.has_synapses(name):
            paces.append(Pace.STIMULUS)
        copies = isinstance(getattr(operation, "expression", None), Symbol)
        if not (hoist or copies or name in outside or isinstance(operation, Given)):
            paces.append(Pace.STIMULUS)
        pace[name] = max(paces, default=Pace.FIXED)
        mask = sum(moment for moment, names in at.items() if name in names)
        if pace[name] == Pace.FIXED:
            front.append(name)
        elif isinstance(operation, Transform) or any(source in back for source in reads(operation)):
            if mask != OBSERVE or name in feeding_rules:
                raise circuit.origins[name].error(
                    f'the plugin layer "{owner_of(name)}" follows something that changes in this '
                    "phase, and feeds a state, a rule or `until`. It runs outside the steps, so "
                    "it can do only one of the two; write it as equations to do both."
                )
            back.append(name)
        else:
            moments[name] = _without_repeats(mask, pace[name])
    lines = {past.line for past in circuit.operations.values() if isinstance(past, Past)}
    updates = tuple(name for name in sorted(learn) if circuit.learners[name].form == "update")
    return Schedule(
        tuple(front),
        moments,
        tuple(back),
        tuple(resets),
        tuple(states),
        tuple(name for name in states if name not in lines),
        rules,
        updates,
        until,
        pace,
        tuple(sorted({*needed, *pace})),
    )


def _without_repeats(mask: int, pace: Pace) -> int:
    """Drop the moments at which a value is still what an earlier moment made it."""
    if pace == Pace.STIMULUS:
        return SHOW
    if pace == Pace.STEP and mask & STEP:
        return mask & ~(AFTER | OBSERVE)
    return mask & ~OBSERVE if mask & AFTER else mask
