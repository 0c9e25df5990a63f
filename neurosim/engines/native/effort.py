"""Estimating a phase's work, in multiplications of a matrix product, and sharing it out."""

from __future__ import annotations

import math

from neurosim.circuit.operations import Circuit, Noise
from neurosim.circuit.operators import Dense
from neurosim.engines.native import channels, team
from neurosim.engines.native.worker import MAX_ROWS
from neurosim.engines.task import Task
from neurosim.equations.tree import Call, walk
from neurosim.resources.threads import cores

# Below this much in a whole phase, threads cost more than they save.
THREAD_WORK = 20_000_000
# Below this much in a step, one more thread on the same stimulus waits longer than it works.
PART_WORK = 60_000
# Below this much in a whole phase, a team loses more in getting started than it gains.
TEAM_WORK = 1_500_000_000
TEAM_BYTES = 4 << 20

_SLOW = dict.fromkeys("exp expm1 tanh log sin cos tan % ^".split(), 16) | {"/": 2, "sqrt": 4}


def _variable_work(circuit: Circuit, name: str) -> int:
    operation, state = circuit.operations.get(name), circuit.states.get(name)
    expression = state.change if state else getattr(operation, "expression", None)
    calls = [x.function for x in walk(expression) if isinstance(x, Call)] if expression else []
    slow = 64 if isinstance(operation, Noise) else sum(_SLOW.get(call, 0) for call in calls)
    # A synapse's arithmetic hides behind its trip from memory.
    return math.prod(circuit.extent(name)) * (slow + (1 if len(circuit.axes[name]) == 2 else 4))


def step_work(task: Task) -> int:
    changing = [*task.schedule.moments, *task.schedule.advancing, *task.learning]
    sending = sum(channels.work_of(task.memory[send.weights]) for send in task.sent)
    return 100 + sending + sum(_variable_work(task.circuit, name) for name in changing)


def threads_for(task: Task, work: int, tracks: int) -> tuple[int, int]:
    """Return how many workers share the stimuli, or else how many threads share each layer."""
    total = work * task.steps * len(task.presentations.stimuli)
    if total < THREAD_WORK or task.schedule.updates:
        return 1, 1
    operators = [task.memory[send.weights] for send in task.sent]
    dense = sum(x.values.size for x in operators if isinstance(x, Dense)) * task.dtype.itemsize
    # Large dense weights are better read once by a team than once by each worker.
    few = 2 * tracks <= cores() or (dense > TEAM_BYTES and tracks < MAX_ROWS * cores())
    compiled = channels.Callback not in map(channels.form_of, operators)
    if few and total > TEAM_WORK and team.is_possible() and compiled:
        return 1, max(min(cores(), work // PART_WORK), 1)
    return min(cores(), tracks), 1
