"""What a circuit is made of, once its equations are lowered: operations on variables.

A variable is named `owner.name`. It has no axis if it is the same for all units, one if it
has a value for each unit, and two (post, pre) if it has one for each synapse. Expressions here
are elementwise, and a name that starts with `$` is a constant, given to engines at run time.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from neurosim.arrays import Shape
from neurosim.equations.tree import Expression, Symbol, symbols
from neurosim.kinds import Layer, Rule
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
    """The number of steps since the last reset."""


Operation = Define | Reduce | Send | Transform | Noise | Clock


@dataclass(frozen=True)
class State:
    """A variable that advances once a step: `change` is its derivative or its next value."""

    change: Expression
    integrated: bool
    # None for a rule's variable, which is never reset.
    initial: Expression | None

    @property
    def reads(self) -> list[str]:
        return variables_in(self.change) + variables_in(self.initial)


@dataclass(frozen=True)
class Learner:
    """A connection or a layer that a phase can name under `learn`."""

    form: Literal["equations", "update", "fit"]
    plugin: Rule | Layer | None
    each_step: bool
    # Pre and post for `update`; the activity that is fitted for `fit`.
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    origin: Origin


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
    return []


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

    def extent(self, variable: str) -> Shape:
        return tuple(self.sizes[axis] for axis in self.axes[variable]) or (1,)

    def axes_of(self, name: str) -> Axes:
        """Return the axes that an operation runs over: its result's, and any that it reduces."""
        operation = self.operations[name]
        reduced = [operation.axis] if isinstance(operation, Reduce) else []
        return tuple(dict.fromkeys([*self.axes[name], *reduced]))

    def has_synapses(self, name: str) -> bool:
        return len(self.axes_of(name)) > 1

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
        """Return some variables and all that their present values are computed from."""
        found: set[str] = set()
        pending = list(variables)
        while pending:
            if (variable := pending.pop()) not in found:
                found.add(variable)
                if variable in self.operations:
                    pending += reads(self.operations[variable])
        return found
