"""What an engine is given for one phase, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Circuit, Memory, Send
from neurosim.circuit.schedule import Schedule
from neurosim.resources.memory import allocate
from neurosim.stimuli.selection import Presentations

# A state beyond this has diverged. It is within the range of single precision.
LIMIT = 1e30


class Tap(NamedTuple):
    """A variable to keep every `period` steps or, if that is 0, at the end of each stimulus."""

    variable: str
    period: int = 0
    # The flat indices to keep, if not all.
    units: tuple[int, ...] | None = None
    # Whether the steps count through the whole phase, and rules apply first. It is for weights.
    overall: bool = False


class Swing(NamedTuple):
    """What was seen of a state, as counts of windows of steps."""

    windows: float
    # Those in which it turned within a few steps; overshot; and did that at every step.
    rough: float
    swinging: float
    alternating: float
    # Those in which it overshot no less than in an earlier one, or from step to step.
    repeated: float
    sustained: float
    # The largest overshoot, as a share of the state's size, and where it was.
    worst: float
    stimulus: float
    clock: float


@dataclass(frozen=True)
class Task:
    # The phase's.
    name: str
    circuit: Circuit
    schedule: Schedule
    memory: Memory
    # The results of the schedule's front, each (stimuli or 1, units or 1).
    fixed: Mapping[str, Array]
    presentations: Presentations
    stimulus_count: int
    # The steps that have passed when each stimulus's states are reset.
    clocks: Array
    taps: Sequence[Tap]
    dt: float
    dtype: np.dtype[Any]
    steps: int
    # Stop a stimulus when every state changes by less than this per ms.
    steady: float | None
    # The key of each noise variable's random stream.
    noise: Mapping[str, int]
    # Called with the share of the phase that is done.
    progress: Callable[[float], None]

    @property
    def sent(self) -> list[Send]:
        """What carries activity during the steps."""
        operations = (self.circuit.operations[name] for name in self.schedule.moments)
        return [operation for operation in operations if isinstance(operation, Send)]

    @property
    def patience(self) -> int:
        """The steps for which states must stay steady, so that nothing is still on its way."""
        delays = (self.circuit.delays.get(name, 0) for name in self.schedule.states)
        return max([1, *delays]) if self.steady else 1

    def room_for(self, tap: Tap) -> Array:
        """Return an empty (stimuli, times, entries) recording."""
        count, steps = self.stimulus_count, self.steps
        if tap.overall:
            count, steps = 1, steps * len(self.presentations.stimuli)
        entries = len(tap.units) if tap.units else math.prod(self.circuit.extent(tap.variable))
        return allocate((count, steps // tap.period if tap.period else 1, entries), self.dtype)

    @property
    def learning(self) -> list[str]:
        """The variables of the memory that change in this phase."""
        return [name for name in self.memory if not self.schedule.is_fixed(name)]


@dataclass(frozen=True)
class Outcome:
    # Each (stimuli, times, units or 1). Times after a stimulus has stopped are left unwritten.
    recordings: Mapping[Tap, Array]
    steps_taken: Array
    stopped: Array
    learned: Memory
    # The steps since the last reset, at the end of each stimulus; and the steps of the phase.
    clocks: Array
    total_steps: int
    swings: Sequence[tuple[str, Swing]] = ()


class Divergence(Exception):
    """A state or a weight is no longer a usable number."""

    def __init__(self, variable: str, value: float, stimulus: int, clock: int) -> None:
        self.variable, self.value = variable, value
        self.stimulus, self.clock = stimulus, clock
