"""One point's recordings as labelled arrays: what a readout measures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.circuit.operations import Circuit, Memory, owner_of
from neurosim.circuit.operators import Dense, Operator
from neurosim.errors import InputError, describe_shape, suggest
from neurosim.resources.memory import allocate, writable
from neurosim.resources.sharing import shared
from neurosim.results.collection import LEADING, Arrays
from neurosim.running.flow import Flow, Instant
from neurosim.running.phase import PhaseResult
from neurosim.running.plan import Plan
from neurosim.running.records import Kept, synapses_of
from neurosim.running.setup import Setup
from neurosim.seeding import random_stream
from neurosim.spec.experiment import ReadoutSpec
from neurosim.spec.fields import references
from neurosim.stimuli.collection import Stimuli

if TYPE_CHECKING:
    from xarray import DataArray


def unit_dimensions(shape: Shape) -> tuple[str, ...]:
    """Name the axes of a layer."""
    named = {1: ("unit",), 2: ("row", "column"), 3: ("channel", "row", "column")}
    return named.get(len(shape)) or tuple(f"axis{index}" for index in range(len(shape)))


def per_stimulus(like: DataArray, values: Array, *dimensions: str, **coordinates: Any) -> DataArray:
    """Label (stimulus, *dimensions) values with the stimuli's labels in a recording."""
    from xarray import DataArray

    labels = {name: c.variable for name, c in like.coords.items() if c.dims == ("stimulus",)}
    return DataArray(values, labels | coordinates, ("stimulus", *dimensions))


def results_read(readout: ReadoutSpec) -> list[str]:
    return [name for _, sort, name in references(readout.plugin) if sort == "result"]


def _times(count: int, period: float) -> tuple[str, Array, dict[str, str]]:
    # Rounded, so that conditions with different steps agree on a time.
    return "time", np.round(np.arange(1, count + 1) * period, 9), {"units": "ms"}


def _of_connection(
    name: str, kept: Kept, circuit: Circuit, learned: Memory, course: Array | None, dtype: Any
) -> DataArray:
    """Label weights, or a rule's variable. `course` is what its tap has kept, if it has one."""
    from xarray import DataArray

    weights, value = circuit.weights(name, learned), {**circuit.memory, **learned}[kept.variable]
    assert weights
    time, units = ("time",) * (course is not None), list(kept.units or ())
    coordinates: dict[str, Any] = {"post": units} if units else {}
    sides = tuple(axis.partition(":")[2] for axis in circuit.axes.get(kept.variable, ()))
    if isinstance(value, Operator):
        value, sides = getattr(weights, "values", None), ("post", "pre")
    if kept.listed:
        index, post, pre = synapses_of(weights, kept.units)
        values = value[index] if course is None else course
        sides, coordinates = ("synapse",), {"post": ("synapse", post), "pre": ("synapse", pre)}
    elif course is None and kept.variable.endswith(".w"):
        values = weights.rows(np.array(units) if units else slice(None))
    elif course is None:
        values = value[units] if units and "post" in sides else value if sides else value[0]
    elif len(sides) < 2 or isinstance(weights, Dense):
        values = course.reshape(len(course), *[-1, weights.shape[1]][: len(sides)])
    else:
        _, post, pre = synapses_of(weights, kept.units)
        values = allocate((len(course), len(units) or weights.shape[0], weights.shape[1]), dtype)
        values[:] = 0
        row_of = {unit: row for row, unit in enumerate(units)}
        values[:, [row_of[unit] for unit in post] if units else post, pre] = course
    values = np.array(values, dtype) if course is None else writable(values)
    array = DataArray(values, coordinates if {"post", "synapse"} & {*sides} else {}, time + sides)
    if "pre" in sides:
        array.attrs["pre_shape"] = describe_shape(circuit.shapes[circuit.connections[name][1]])
    return array


class Recordings(Arrays):
    """A mapping from names such as `settle/cortex.rate` to arrays, and the circuit behind them."""

    def __init__(self, setup: Setup) -> None:
        super().__init__({})
        # A later calibration changes the setup, but not the phases that have run.
        self._setup, self._plans = setup, dict(setup.plans)
        self._memory: Memory = {}
        # What had been learned by the end of each phase.
        self._memories: dict[str, Memory] = {}
        # And each of its stimuli's steps, since the last reset and in all.
        self._ends: dict[str, tuple[Array, Array]] = {}

    def __getitem__(self, name: str) -> DataArray:
        value = self.parameters.get(name.removeprefix("parameters/"))
        if "/" in name and isinstance(value, int | float):
            from xarray import DataArray

            return DataArray(float(value), name=name.partition("/")[2])
        array = super().__getitem__(name)
        # Read-only, so that no readout can change what the next one sees.
        return array.copy(deep=False, data=np.broadcast_to(array.values, array.shape))

    @property
    def parameters(self) -> Mapping[str, Any]:
        return self._setup.experiment.model.parameters

    def final(self, name: str) -> DataArray:
        """Return a result at the end of each stimulus, also if it is a time course."""
        array = self[name]
        if array.dims[:1] != ("stimulus",):
            raise InputError(f'"{name}" does not have a value for each stimulus.')
        return array.isel(time=-1, drop=True) if "time" in array.dims else array

    def weights(self, connection: str) -> Operator:
        """Return a connection's weights after the last phase, in their own form."""
        weights = self._setup.circuit.weights(connection, self._memory)
        if weights is None:
            raise InputError(f'"{connection}" has no weights, because no phase fits it.')
        return weights

    def shapes(self, connection: str) -> tuple[Shape, Shape]:
        """Return the shapes of a connection's (post, pre) layers."""
        post, pre = self._setup.circuit.connections[connection]
        return self._setup.circuit.shapes[post], self._setup.circuit.shapes[pre]

    def stimuli(self, name: str) -> Stimuli:
        """Return the stimuli of a recording, or of what a readout has made of one, in its order."""
        readouts = self._setup.experiment.readouts
        while "/" not in name and (readout := readouts.get(name.partition(".")[0])):
            name = next(iter(results_read(readout)), "")
        if (plan := self._setup.plans.get(name.partition("/")[0])) is None:
            hint = suggest(name.partition("/")[0], self._setup.plans) if "/" in name else ""
            raise InputError(f'"{name}" does not come from the stimuli of a phase.{hint}')
        return shared(Stimuli.take, self._setup.stimuli, plan.shown)

    @property
    def phases(self) -> list[str]:
        return list(self._setup.plans)

    def flow(self, phase: str, stimulus: int = 0, states: Sequence[str] = ()) -> Flow:
        """Return the equations of some states, or of all that a phase runs, as a function.

        They are taken without noise, at the end of one of the phase's stimuli.
        """
        plan = self._plans[phase]
        moving = [name for name, state in plan.circuit.states.items() if state.initial is not None]
        for name in states:
            if name not in moving:
                hint = suggest(name, [state for state in moving if "#" not in state])
                raise InputError(f'"{name}" is not a state of a layer.{hint}')
        memory = {**plan.circuit.memory, **self._memories.get(phase, {})}
        index, clock, steps = int(plan.shown[stimulus]), plan.steps, plan.steps
        if phase in self._ends:
            clock, steps = (int(counts[stimulus]) for counts in self._ends[phase])
        instant = Instant(plan.circuit, memory, self._setup.stimuli, index, clock, steps - 1)
        return Flow(instant, [n for n in states or plan.schedule.states or moving if "#" not in n])

    @staticmethod
    def labelled(stimuli: Stimuli, indices: Array, dimensions: Sequence[str]) -> dict[str, Any]:
        """Return the coordinates of some stimuli, for an array with these other dimensions."""
        taken = {*LEADING, "stimulus", "time", *dimensions}
        return {"stimulus": np.arange(len(indices))} | {
            name + "_label" * (name in taken): ("stimulus", label[indices])
            for name, label in stimuli.labels.items()
        }

    def random(self, name: str) -> np.random.Generator:
        """Return a random stream that depends only on the point's seed and the name."""
        return random_stream(self._setup.point.seed, "readout", name)

    def _add_phase(self, setup: Setup, plan: Plan, result: PhaseResult, learned: Memory) -> None:
        from xarray import DataArray

        self._setup, self._memory, self._memories[plan.name] = setup, learned, learned
        self._plans[plan.name], self._ends[plan.name] = plan, (result.clocks, result.steps_taken)
        circuit, dt = plan.circuit, setup.experiment.dt

        def labelled(values: Array, dimensions: tuple[str, ...], **more: Any) -> DataArray:
            coordinates = self.labelled(setup.stimuli, plan.shown, dimensions) | more
            return DataArray(values, coordinates, ("stimulus", *dimensions))

        arrays = {}
        for name, tap in plan.taps.items():
            shape, values = circuit.shapes[owner_of(name)], result.recordings[tap]
            coordinates: dict[str, Any] = {}
            if tap.units:
                shape, coordinates = (len(tap.units),), {"unit": list(tap.units)}
            if tap.period:
                coordinates["time"] = _times(values.shape[1], tap.period * dt)
            values = writable(values).reshape(*values.shape[: 1 + bool(tap.period)], *shape)
            dimensions = ("time",) * bool(tap.period) + unit_dimensions(shape)
            arrays[name] = labelled(values, dimensions, **coordinates)
        for name, kept in plan.kept.items():
            course = kept.tap and result.recordings[kept.tap][0]
            arrays[name] = _of_connection(
                owner_of(name), kept, circuit, learned, course, setup.dtype
            )
            if kept.tap:
                arrays[name].coords["time"] = _times(len(arrays[name]), kept.tap.period * dt)
        if plan.phase.until:
            arrays["stopped"] = labelled(result.stopped, ())
            arrays["stop_time"] = labelled(result.steps_taken * dt, ()).assign_attrs(units="ms")
        for name, array in arrays.items():
            self._arrays[f"{plan.name}/{name}"] = array.rename(name)
