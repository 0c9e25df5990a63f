"""Running a phase in Brian2."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from neurosim.circuit.operators import Plastic
from neurosim.engines.brian2.script import write_script
from neurosim.engines.swings import Watch
from neurosim.engines.task import LIMIT, Divergence, Outcome, Task
from neurosim.engines.updates import apply_update
from neurosim.errors import SimulationError
from neurosim.resources.memory import allocate


@contextmanager
def quietly() -> Iterator[None]:
    """Hide Brian2's use of what its own dependencies have deprecated."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


@quietly()
def run(task: Task) -> Outcome:
    from brian2 import BrianObjectException

    from neurosim.engines.brian2 import protocol

    script = write_script(task)
    names: dict[str, Any] = {**vars(protocol), "arrays": script.arrays}
    exec("\n".join(script.lines), names)
    phase: protocol.Phase = names["phase"]
    live = {variable: eval(code, names) for variable, code in script.live.items()}
    learners = [task.circuit.learners[name] for name in task.schedule.updates]
    watch = Watch(task, {name: values[None] for name, values in live.items()})
    showings = 0

    def value_of(name: str) -> Any:
        return live[name] if task.circuit.axes[name] else live[name][:1]

    def after_step(last: bool) -> None:
        nonlocal showings
        for name in [*task.schedule.states, *task.learning]:
            if not (largest := np.abs(live[name]).max(initial=0)) < LIMIT:
                raise Divergence(name, float(largest), phase.stimulus, phase.age)
        watch.after_step(phase.taken, phase.stimulus, phase.age)
        for learner in learners:
            if last or learner.each_step:
                weights = replace(task.memory[name := learner.writes[0]], values=live[name])
                apply_update(learner, weights, value_of, phase.stimulus, phase.age)
        showings += last
        if last or phase.taken % 100 == 0:
            task.progress((showings + (not last) * phase.taken / task.steps) / len(order))

    order, resets = task.presentations.stimuli.tolist(), task.presentations.resets.tolist()
    record = {
        tap: (live[tap.variable], tap.period, list(tap.units or ()) or slice(None), tap.overall)
        for tap in task.taps
    }
    until = eval(script.until, names)
    try:
        kept, steps_taken, stopped, clocks = phase.run(
            order, resets, record, task.clocks, until, after_step, allocate
        )
    except BrianObjectException as error:
        raise SimulationError(
            f'Brian2 could not run the phase "{task.name}": {error.__cause__!r}. '
            "`neurosim export` shows the code that it was given."
        ) from None
    learned: dict[str, Any] = {}
    for name in task.learning:
        before, values = task.memory[name], np.array(live[name], order="C")
        if isinstance(before, Plastic):
            learned[name] = replace(before, values=values)
        else:
            learned[name] = values[: len(before)]
    # Brian2 keeps a value that all units share once for each of them.
    recordings = {
        tap: kept[tap][..., : None if task.circuit.axes[tap.variable] else 1] for tap in task.taps
    }
    return Outcome(recordings, steps_taken, stopped, learned, clocks, phase.total, watch.swings())
