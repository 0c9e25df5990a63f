"""A circuit under construction, and the passes that finish it."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from neurosim.arrays import Shape
from neurosim.circuit.operations import (
    Axes,
    Circuit,
    Define,
    Learner,
    Operation,
    Reduce,
    State,
    owner_of,
    reads,
    variables_in,
)
from neurosim.circuit.operators import Sparse
from neurosim.equations.tree import Call, Expression, Symbol
from neurosim.spec.origin import Origin


@dataclass
class Graph:
    # Where the model's parameters were written.
    parameters: Origin
    seed: int
    operations: dict[str, Operation] = field(default_factory=dict)
    states: dict[str, State] = field(default_factory=dict)
    learners: dict[str, Learner] = field(default_factory=dict)
    # The axes that a variable must have. `infer_axes` adds those that it turns out to need.
    axes: dict[str, Axes] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    constants: dict[str, float] = field(default_factory=dict)
    memory: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    patterns: dict[str, Sparse] = field(default_factory=dict)
    # The source of each delayed variable, and its lag in steps.
    delays: dict[str, tuple[str, int]] = field(default_factory=dict)
    connections: dict[str, tuple[str, str]] = field(default_factory=dict)
    tied: dict[str, tuple[str, bool]] = field(default_factory=dict)
    # The shape of the layer whose units lie along each axis.
    shapes: dict[str, Shape] = field(default_factory=dict)
    helpers: Counter[str] = field(default_factory=Counter)
    # How many calls enclose the expression that is being lowered.
    depth: int = 0

    def add(self, variable: str, operation: Operation, origin: Origin, axes: Axes = ()) -> Symbol:
        self.operations[variable] = operation
        self.origins[variable] = origin
        self.widen(variable, axes)
        return Symbol(variable)

    def helper(self, owner: str, operation: Operation, origin: Origin, axes: Axes = ()) -> Symbol:
        """Add an operation whose result has no name of the user's."""
        self.helpers[owner] += 1
        return self.add(f"{owner}.#{self.helpers[owner]}", operation, origin, axes)

    def widen(self, variable: str, axes: Axes) -> bool:
        before = self.axes.get(variable, ())
        self.axes[variable] = tuple(sorted({*before, *axes}))
        return self.axes[variable] != before

    def fix(self, variable: str, values: Any, axes: Axes) -> Symbol:
        """Add a variable whose values never change."""
        self.memory[variable] = values
        self.widen(variable, axes)
        return Symbol(variable)

    def axes_of(self, expression: Expression | None) -> Axes:
        return tuple(sorted({a for v in variables_in(expression) for a in self.axes.get(v, ())}))

    def sort(self) -> None:
        """Put the operations in dependency order, refusing a loop with no state in it."""
        needs = {name: reads(self.operations[name]) for name in sorted(self.operations)}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            loop = [name for name in error.args[1][:-1] if "#" not in name] or error.args[1][:-1]
            # Start at an equation, which is where the cure goes.
            first = next((n for n in loop if isinstance(self.operations[n], Define)), loop[0])
            loop = loop[loop.index(first) :] + loop[: loop.index(first)]
            raise self.origins[first].error(
                f"a loop has no state in it: {' → '.join([*loop, loop[0]])}. "
                'Make one of these a state, with "<-" or "d…/dt".'
            ) from None
        self.operations = {name: self.operations[name] for name in order if name in needs}

    def _reduced_axis(self, operation: Reduce) -> str:
        """A rule reduces over a unit's inputs, or over the units if no input is involved."""
        axes = self.axes_of(operation.expression)
        return axes[0] if axes and operation.axis not in axes else operation.axis

    def _result_axes(self, operation: Operation) -> Axes:
        if isinstance(operation, Define):
            axes = self.axes_of(operation.expression)
            return (operation.axis,) if axes and operation.axis else axes
        if isinstance(operation, Reduce):
            axis = self._reduced_axis(operation)
            others = tuple(a for a in self.axes_of(operation.expression) if a != axis)
            if axis in self.patterns:
                # Each unit has other inputs, so even `sum(pre)` differs between them.
                others = (axis.replace(":pre", ":post"),)
            return (*others, axis) if operation.keeps_axis else others
        return ()

    def infer_axes(self) -> None:
        """Give each variable the fewest axes that hold it, so shared values are computed once."""
        readers = defaultdict(list)
        for name in (pending := deque([*self.operations, *self.states])):
            state = self.states.get(name)
            for variable in state.reads if state else reads(self.operations[name]):
                readers[variable].append(name)
        while pending:
            if state := self.states.get(name := pending.popleft()):
                axes = self.axes_of(state.change) + self.axes_of(state.initial)
            else:
                axes = self._result_axes(self.operations[name])
            if self.widen(name, axes):
                pending += readers[name]
        for name, operation in self.operations.items():
            if isinstance(operation, Reduce):
                self.operations[name] = replace(operation, axis=self._reduced_axis(operation))
                self._check_pools(name, operation, self.sizes[self._reduced_axis(operation)])

    def _check_pools(self, name: str, operation: Reduce, units: int) -> None:
        origin = self.origins[name]
        if operation.keeps_axis and len(self.axes[name]) > 1:
            raise origin.error("winners() and pools= apply to units, not to synapses.")
        if units % operation.pools:
            raise origin.error(f"{units} units do not divide into {operation.pools} equal pools.")
        if operation.k > units // operation.pools:
            raise origin.error(
                f"cannot pick {operation.k} winners among {units // operation.pools} units."
            )

    def lift_from_synapses(self) -> None:
        """Compute what depends on one unit alone once, not once for each of its synapses."""

        def lifted(expression: Expression, name: str) -> Expression:
            axes = self.axes_of(expression)
            if not isinstance(expression, Call) or not axes:
                return expression
            if len(axes) == 1:
                return self.helper(owner_of(name), Define(expression), self.origins[name], axes)
            return replace(
                expression, arguments=tuple(lifted(a, name) for a in expression.arguments)
            )

        for name, state in self.states.items():
            if len(self.axes[name]) == 2:
                self.states[name] = replace(state, change=lifted(state.change, name))
        for name, operation in list(self.operations.items()):
            if (
                isinstance(operation, Define | Reduce)
                and len(self.axes_of(operation.expression)) == 2
            ):
                self.operations[name] = replace(
                    operation, expression=lifted(operation.expression, name)
                )
        self.sort()

    def extent(self, axes: Axes) -> Shape:
        if len(axes) == 2 and axes[1] in self.patterns:
            return self.patterns[axes[1]].values.shape
        return tuple(self.sizes[axis] for axis in axes) or (1,)

    def finished(self) -> Circuit:
        return Circuit(
            {axis: shape for axis, shape in self.shapes.items() if ":" not in axis},
            self.connections,
            self.operations,
            dict(sorted(self.states.items())),
            self.learners,
            self.axes,
            self.sizes,
            self.constants,
            self.memory,
            self.origins,
            self.patterns,
            self.tied,
            {name: steps for name, (_, steps) in self.delays.items()},
            {name: self.extent(axes) for name, axes in self.axes.items()},
        )
