"""A circuit's equations as a function of its states, in NumPy, for analysis."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import (
    DT,
    STIMULUS,
    Circuit,
    Clock,
    Frame,
    Given,
    Memory,
    Noise,
    Past,
    owner_of,
    variables_in,
)
from neurosim.engines.batch import compute
from neurosim.equations.primitives import evaluate
from neurosim.equations.tree import Expression
from neurosim.errors import InputError
from neurosim.running.plan import label_values
from neurosim.stimuli.collection import Stimuli


@dataclass(frozen=True)
class Instant:
    """A circuit without noise, at some step of one stimulus."""

    circuit: Circuit
    memory: Memory
    stimuli: Stimuli
    index: int
    # The steps since the last reset, and the index of the stimulus's present step.
    clock: int
    step: int

    def values(self, wanted: Iterable[str], states: Mapping[str, Array]) -> dict[str, Array]:
        """Return all that some variables need, each (points or 1, units or 1), given the states."""
        circuit, needed = self.circuit, self.circuit.upstream(wanted)
        values = {STIMULUS: self.stimuli.images[self.index].reshape(1, -1), **states}
        for name in needed - circuit.operations.keys() - values.keys():
            if name not in self.memory:
                raise InputError(f'"{owner_of(name)}" is used before it is fitted.')
            if isinstance(self.memory[name], np.ndarray):
                values[name] = self.memory[name].reshape(1, -1)
        for name, operation in circuit.operations.items():
            if name not in needed:
                continue
            size = math.prod(circuit.extent(name))
            match operation:
                case Clock(since):
                    values[name] = np.array([[self.clock if since == "reset" else self.step]])
                case Noise():
                    values[name] = np.zeros((1, size))
                case Given():
                    values[name] = label_values(operation, self.stimuli, np.array([self.index]))
                case Frame(source, steps, frames):
                    frame = min(self.step // steps, frames - 1)
                    values[name] = values[source].reshape(1, frames, size)[:, frame]
                case Past(line=line):
                    values[name] = values[line][:, :size]
                case _:
                    values[name] = compute(circuit, name, values, self.memory, np.dtype(float))
        return values

    def evaluate(self, expression: Expression, values: Mapping[str, Array]) -> Array:
        return np.atleast_2d(evaluate(expression, {**self.circuit.constants, **values}))


def _closure(circuit: Circuit, states: Sequence[str], exact: bool) -> dict[str, Expression]:
    """Return how some states change, and all that they depend on."""
    rates: dict[str, Expression] = {}
    pending = list(states)
    while pending:
        state = circuit.states.get(name := pending.pop(0))
        if state and state.initial is not None and name not in rates:
            rates[name] = (exact and state.integrated and state.derivative) or state.change
            pending += sorted(circuit.upstream(variables_in(rates[name])))
    return rates


class Flow:
    """How some states change, as a function of them all. A point is a vector of their values."""

    def __init__(self, instant: Instant, states: Sequence[str]) -> None:
        self._instant, circuit = instant, instant.circuit
        self._rates = _closure(circuit, states, exact=True)
        # With a stepped state or a delay it is a map, and the method's own step is what counts.
        self._is_map = not all(circuit.states[name].method for name in self._rates)
        if self._is_map:
            self._rates = _closure(circuit, states, exact=False)
        ends = np.cumsum([0, *(math.prod(circuit.extent(name)) for name in self._rates)]).tolist()
        self._places = {name: slice(*ends[i : i + 2]) for i, name in enumerate(self._rates)}
        self.size = int(ends[-1])
        self.dt = circuit.constants[DT.name]

    @cached_property
    def names(self) -> dict[int, str]:
        """The name of each entry of a point, but for those that only hold delayed values."""
        return {
            index: name + f"[{index - place.start}]" * (place.stop - place.start > 1)
            for name, place in self._places.items()
            if "#" not in name
            for index in range(place.start, place.stop)
        }

    def change(self, points: Array) -> Array:
        """Return the change for each ms at each of some (points, size)."""
        instant, circuit = self._instant, self._instant.circuit
        states = {name: points[:, place] for name, place in self._places.items()}
        values = instant.values([v for e in self._rates.values() for v in variables_in(e)], states)
        lines = {x.line: x.source for x in circuit.operations.values() if isinstance(x, Past)}
        changes = np.empty(points.shape)
        for name, place in self._places.items():
            new = instant.evaluate(self._rates[name], values)
            if name in lines:
                newest = values[lines[name]]
                newest = np.broadcast_to(newest, (len(points), newest.shape[1]))
                new = np.hstack([new[:, newest.shape[1] :], newest])
            stepped = not circuit.states[name].integrated
            changes[:, place] = (new - states[name]) / self.dt if stepped else new
        return changes

    def jacobian(self, points: Array) -> Array:
        """Return the (points, size, size) derivatives of `change`, by central differences."""
        steps = 1e-6 * np.maximum(np.abs(points), 1)[:, :, None]
        nudges = steps * np.eye(self.size)
        ahead, behind = (
            self.change((points[:, None] + sign * nudges).reshape(-1, self.size))
            for sign in (1, -1)
        )
        return np.asarray(((ahead - behind).reshape(nudges.shape) / (2 * steps)).swapaxes(1, 2))

    def exponents(self, point: Array) -> Array:
        """Return the complex rates, for each ms, at which nudges grow at a point, fastest first.

        On a kink, such as a rectifier's, they are those of its less stable side.
        """
        aside = 3e-6 * np.maximum(np.abs(point), 1)
        middle, *sides = self.jacobian(point + np.outer([0, 1, -1], aside))
        kinked = np.abs(sides[0] - sides[1]).max() > 1e-3 * np.abs(middle).max()
        found = []
        for slopes in sides if kinked else [middle]:
            rates = np.linalg.eigvals(slopes).astype(complex)
            if self._is_map:
                factors = 1 + self.dt * rates
                rates = np.log(np.where(np.abs(factors) < 1e-300, 1e-300, factors)) / self.dt
            found.append(rates[np.lexsort((-rates.imag, -rates.real.round(12)))])
        return np.asarray(max(found, key=lambda rates: rates[0].real))
