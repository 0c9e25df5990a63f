"""What a circuit is made of, once its equations are lowered: operations on variables.

A variable is named `owner.name`. It has no axis if it is the same for all units, one if it
has a value for each unit, and two (post, pre) if it has one for each synapse. Expressions here
are elementwise, and a name that starts with `$` is a constant, given to engines at run time.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from neurosim.arrays import Shape
from neurosim.circuit.operators import Operator, Sparse
from neurosim.equations.calculus import substituted
from neurosim.equations.tree import Expression, Symbol, symbols
from neurosim.extending.kinds import Bound, Layer, Rule
from neurosim.spec.origin import Origin

STIMULUS = "#stimulus"
DT = Symbol("$#dt")

Axes = tuple[str, ...]
# What lasts from phase to phase, by variable: weights, rules' variables, and layers' fits.
Memory = Mapping[str, Any]


@dataclass(frozen=True)
class Define:
    expression: Expression
    # Set where the value is carried, unit for unit, from another axis onto this one.
    axis: str | None = None


@dataclass(frozen=True)
class Reduce:
    function: str
    expression: Expression
    axis: str
    pools: int = 1
    k: int = 1

    @property
    def keeps_axis(self) -> bool:
        return self.pools > 1 or self.function == "winners"


@dataclass(frozen=True)
class Send:
    source: str
    weights: str
    transposed: bool = False

    @property
    def route(self) -> str:
        return self.weights + "ᵀ" * self.transposed


@dataclass(frozen=True)
class Transform:
    source: str
    layer: Layer
    shapes: tuple[Shape, Shape]
    fitted: str | None


@dataclass(frozen=True)
class Noise:
    """N(0, 1), drawn anew for each step."""


@dataclass(frozen=True)
class Clock:
    """The number of steps since the last reset, or before this one in the present stimulus."""

    since: Literal["reset", "stimulus"] = "reset"


@dataclass(frozen=True)
class Given:
    """What a phase knows of each stimulus: a label's number or place, or a state to start from."""

    sort: Literal["label", "category", "state"]
    name: str


@dataclass(frozen=True)
class Frame:
    """The present frame of a movie. The last one stays."""

    source: str
    steps: int
    frames: int


@dataclass(frozen=True)
class Past:
    """Takes the oldest of the `length` values in a line, and puts the source's in its place."""

    source: str
    line: str
    length: int


Operation = Define | Reduce | Send | Transform | Noise | Clock | Given | Frame | Past


@dataclass(frozen=True)
class State:
    """A variable that advances once a step: `change` is its slope or its next value."""

    change: Expression
    integrated: bool
    # None for a rule's variable, which is never reset.
    initial: Expression | None
    # These are for a layer's differential equation, whose method may give it another slope.
    method: str | None = None
    derivative: Expression | None = None
    time_constant: float = math.inf

    @property
    def reads(self) -> list[str]:
        return variables_in(self.change) + variables_in(self.initial)


@dataclass(frozen=True)
class Learner:
    """A connection or a layer that a phase can name under `learn`."""

    form: Literal["equations", "update", "fit"]
    plugin: Rule | Layer | None
    each_step: bool
    # Pre, post and what else `update` reads; the activity that is fitted for `fit`.
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    origin: Origin
    # What NumPy applies after `update` or `fit`. Equations have theirs written in.
    bounds: tuple[Bound, ...] = ()


def variables_in(expression: Expression | None) -> list[str]:
    return [] if expression is None else [n for n in symbols(expression) if n[0] != "$"]


def reads(operation: Operation) -> list[str]:
    match operation:
        case Define() | Reduce():
            return variables_in(operation.expression)
        case Send():
            return [operation.source, operation.weights]
        case Transform():
            return [operation.source, *filter(None, [operation.fitted])]
        case Frame():
            return [operation.source]
        case Past():
            return [operation.source, operation.line]
    return []


def renamed(operation: Operation, names: Mapping[str, str]) -> Operation:
    """Return an operation that reads other variables."""
    if isinstance(operation, Define | Reduce):
        others = {old: Symbol(names[old]) for old in symbols(operation.expression) if old in names}
        return replace(operation, expression=substituted(operation.expression, others))
    if isinstance(operation, Send | Transform):
        return replace(operation, source=names.get(operation.source, operation.source))
    return operation


def upstream(operations: Mapping[str, Operation], variables: Iterable[str]) -> set[str]:
    """Return some variables and all that their present values are computed from."""
    found: set[str] = set()
    pending = list(variables)
    while pending:
        if (variable := pending.pop()) not in found:
            found.add(variable)
            if variable in operations:
                pending += reads(operations[variable])
    return found


def owner_of(variable: str) -> str:
    return variable.partition(".")[0]


@dataclass(frozen=True)
class Circuit:
    shapes: Mapping[str, Shape]
    # The (post, pre) layers of each connection.
    connections: Mapping[str, tuple[str, str]]
    # In dependency order.
    operations: Mapping[str, Operation]
    states: Mapping[str, State]
    learners: Mapping[str, Learner]
    axes: Mapping[str, Axes]
    sizes: Mapping[str, int]
    constants: Mapping[str, float]
    # The memory before any phase. What is yet to be fitted is absent.
    memory: Memory
    origins: Mapping[str, Origin]
    # The synapses that exist, by the pre axis of each sparse connection that has a rule.
    patterns: Mapping[str, Sparse]
    # The connection whose weights another uses, and whether it transposes them.
    tied: Mapping[str, tuple[str, bool]]
    # The steps by which each delayed variable lags its source.
    delays: Mapping[str, int]
    extents: Mapping[str, Shape]

    def pattern(self, variable: str) -> Sparse | None:
        """Return the synapses that a variable runs over, if they are sparse."""
        axes = self.axes_of(variable) if variable in self.operations else self.axes[variable]
        return self.patterns.get(max(axes)) if len(axes) == 2 else None

    def extent(self, variable: str) -> Shape:
        return self.extents[variable]

    def axes_of(self, name: str) -> Axes:
        """Return the axes that an operation runs over: its result's, and any that it reduces."""
        operation = self.operations[name]
        reduced = [operation.axis] if isinstance(operation, Reduce) else []
        return tuple(dict.fromkeys([*self.axes[name], *reduced]))

    def has_synapses(self, name: str) -> bool:
        return len(self.axes_of(name)) > 1

    def line_of(self, variable: str) -> str | None:
        """Return the line in which a delayed variable's coming values wait, if it has one."""
        due = self.operations.get(f"{variable}#due")
        return due.line if isinstance(due, Past) else None

    def constants_of(self, variables: Iterable[str]) -> list[str]:
        """Return the constants in the equations of some variables, and the step."""
        expressions = []
        for name in variables:
            if state := self.states.get(name):
                expressions += [state.change, state.initial]
            expressions.append(getattr(self.operations.get(name), "expression", None))
        names = {name for e in expressions if e is not None for name in symbols(e)}
        return sorted({DT.name, *names} & self.constants.keys())

    def upstream(self, variables: Iterable[str]) -> set[str]:
        return upstream(self.operations, variables)

    def history(self, variables: Iterable[str]) -> set[str]:
        """Return all that some variables depend on, at this step or an earlier one."""
        needed: set[str] = set()
        fresh = self.upstream(variables)
        while fresh:
            needed |= fresh
            states = [self.states[name] for name in fresh if name in self.states]
            moving = [state for state in states if state.initial is not None]
            fresh = self.upstream(name for state in moving for name in state.reads) - needed
        return needed

    def weights(self, connection: str, learned: Memory) -> Operator | None:
        """Return a connection's weights, or None if they are yet to be fitted."""
        owner, turned = self.tied.get(connection, (connection, False))
        found: Operator | None = learned.get(f"{owner}.w") or self.memory.get(f"{owner}.w")
        return found.transposed() if found and turned else found
