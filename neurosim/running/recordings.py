"""One point's recordings as labelled arrays: what a readout measures."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.circuit.operations import Memory, owner_of
from neurosim.circuit.operators import Operator
from neurosim.errors import InputError
from neurosim.results.collection import LEADING, Arrays
from neurosim.running.phase import PhaseResult
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup
from neurosim.seeding import random_stream
from neurosim.sharing import shared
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


class Recordings(Arrays):
    """A mapping from names such as `settle/cortex.rate` to arrays, and the circuit behind them."""

    def __init__(self, setup: Setup) -> None:
        super().__init__({})
        self._setup = setup
        self._memory: Memory = {}

    def __getitem__(self, name: str) -> DataArray:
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
        weights: Operator | None = {**self._setup.circuit.memory, **self._memory}.get(
            f"{connection}.w"
        )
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
            name = next((to for _, sort, to in references(readout.plugin) if sort == "result"), "")
        if (plan := self._setup.plans.get(name.partition("/")[0])) is None:
            raise InputError(f'"{name}" does not come from the stimuli of a phase.')
        return shared(Stimuli.take, self._setup.stimuli, plan.shown)

    def random(self, name: str) -> np.random.Generator:
        """Return a random stream that depends only on the point's seed and the name."""
        return random_stream(self._setup.point.seed, "readout", name)

    def _add_phase(self, setup: Setup, plan: Plan, result: PhaseResult, learned: Memory) -> None:
        from xarray import DataArray

        self._setup, self._memory = setup, learned
        circuit, dt = setup.circuit, setup.experiment.dt

        def labelled(values: Array, dimensions: tuple[str, ...], **more: Any) -> DataArray:
            taken = {*LEADING, "stimulus", "time", *dimensions}
            labels = {
                name + "_label" * (name in taken): ("stimulus", label[plan.shown])
                for name, label in setup.stimuli.labels.items()
            }
            coordinates = {"stimulus": np.arange(len(values)), **labels, **more}
            return DataArray(values, coordinates, ("stimulus", *dimensions))

        arrays = {}
        for name, tap in plan.taps.items():
            shape, values = circuit.shapes[owner_of(name)], result.recordings[tap]
            values = np.require(values, requirements="W").reshape(*values.shape[:2], *shape)
            if tap.period:
                # Rounded, so that conditions with different steps agree on a time.
                times = np.round(np.arange(1, values.shape[1] + 1) * tap.period * dt, 9)
                time = ("time", times, {"units": "ms"})
                arrays[name] = labelled(values, ("time", *unit_dimensions(shape)), time=time)
            else:
                arrays[name] = labelled(values[:, 0], unit_dimensions(shape))
        for name, variable in plan.kept.items():
            value = {**circuit.memory, **learned}[variable]
            if isinstance(value, Operator):
                arrays[name] = DataArray(
                    np.array(value.matrix(), setup.dtype), dims=("post", "pre")
                )
            else:
                sides = [axis.partition(":")[2] for axis in circuit.axes[variable]]
                arrays[name] = DataArray(
                    np.array(value if sides else value[0], setup.dtype), dims=sides
                )
        if plan.phase.until:
            arrays["stopped"] = labelled(result.stopped, ())
            arrays["stop_time"] = labelled(result.steps_taken * dt, ()).assign_attrs(units="ms")
        for name, array in arrays.items():
            self._arrays[f"{plan.name}/{name}"] = array.rename(name)
