"""Deciding what a phase keeps, and whether there is room for it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.circuit.operations import Circuit, owner_of
from neurosim.circuit.operators import Dense, OneToOne, Operator, Sparse
from neurosim.engines.task import Tap
from neurosim.errors import InputError, describe_shape, suggest
from neurosim.resources.memory import LARGE, describe_bytes, disk_room, reserve
from neurosim.spec.experiment import Phase, Record, Units
from neurosim.spec.fields import whole_steps
from neurosim.spec.origin import Origin
from neurosim.stimuli.selection import spaced


@dataclass(frozen=True)
class Kept:
    """A variable of a connection: kept after the phase or, with a tap, as learning goes on."""

    variable: str
    # Target units, or None for all.
    units: tuple[int, ...] | None = None
    # Whether it comes as a list of synapses, and not as a matrix.
    listed: bool = False
    tap: Tap | None = None


def synapses_of(weights: Operator, units: tuple[int, ...] | None) -> tuple[Array, Array, Array]:
    """Return the index, the target and the source of each synapse into some units."""
    post, pre = weights.shape
    chosen = np.arange(post) if units is None else np.array(units)
    if isinstance(weights, OneToOne):
        return chosen, chosen, chosen
    starts = weights.starts if isinstance(weights, Sparse) else np.arange(post + 1) * pre
    counts = np.diff(starts)[chosen]
    index = np.arange(counts.sum()) + np.repeat(starts[chosen] - np.cumsum(counts) + counts, counts)
    sources = weights.sources[index] if isinstance(weights, Sparse) else index % pre
    return index, np.repeat(chosen, counts), sources


def _flat_units(units: Units, shape: Shape) -> tuple[int, ...]:
    if units.spread:
        return tuple(spaced(math.prod(shape), units.spread))
    found = []
    for place in units.at:
        limits = shape if len(place) > 1 else (math.prod(shape),)
        if len(place) != len(limits) or any(i >= n for i, n in zip(place, limits, strict=True)):
            raise InputError(
                f"a layer of {describe_shape(shape)} has no unit "
                f"{list(place) if len(place) > 1 else place[0]}. Units count from 0."
            )
        found.append(int(np.ravel_multi_index(place, limits)))
    return tuple(dict.fromkeys(found))


@dataclass
class Records:
    circuit: Circuit
    phase: Phase
    origin: Origin
    dt: float
    steps: int
    stimuli: int
    # Both by their names in the results.
    taps: dict[str, Tap] = field(default_factory=dict)
    kept: dict[str, Kept] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = self.recordable()
        for index, record in enumerate(self.phase.record):
            here, owner = self.origin / "record" / index, owner_of(record.of)
            if record.of not in names:
                own = [name for name in names if owner_of(name) == owner]
                raise here.error(f'cannot record "{record.of}".{suggest(record.of, own or names)}')
            layer, units = self.circuit.connections.get(owner, [owner])[0], None
            if record.units:
                with (here / "units").blamed():
                    units = _flat_units(record.units, self.circuit.shapes[layer])
            if owner in self.circuit.connections:
                self.add_connection(record, names, units, here)
            else:
                self.add_layer(record, units, here)

    def recordable(self) -> dict[str, str]:
        """Return the circuit's variable for each name that `record` takes."""
        circuit = self.circuit
        names = {n: n for n in circuit.axes if "#" not in n and owner_of(n) in circuit.shapes}
        for connection in filter(circuit.learners.__contains__, circuit.connections):
            names |= {name: name for name in circuit.learners[connection].writes}
        for connection in circuit.connections:
            names.pop(weights := f"{circuit.tied.get(connection, [connection])[0]}.w", None)
            names[f"{connection}.weights"] = weights
            if isinstance(circuit.memory.get(weights), Sparse | OneToOne):
                names[f"{connection}.synapses"] = weights
        return names

    def add_layer(self, record: Record, units: tuple[int, ...] | None, here: Origin) -> None:
        period = 0
        if time := record.period or self.phase.period:
            place = here / "period" if record.period else self.origin / "period"
            if (period := whole_steps(time, self.dt, place)) > self.steps:
                length = self.steps * self.dt
                raise place.error(f"the period is longer than the {length:g} ms of a stimulus.")
        if self.taps.setdefault(record.of, tap := Tap(record.of, period, units)) != tap:
            raise here.error(
                f'"{record.of}" is recorded twice; a time course has the last value too.'
            )

    def add_connection(
        self, record: Record, names: Mapping[str, str], units: tuple[int, ...] | None, here: Origin
    ) -> None:
        circuit, owner, variable = self.circuit, owner_of(record.of), names[record.of]
        weights, tap = circuit.memory.get(f"{owner}.w"), None
        axes = circuit.axes.get(variable, ())
        if record.period:
            if owner not in self.phase.learn or circuit.learners[owner].form == "fit":
                raise (here / "period").error(
                    f'"{owner}" does not learn step by step in this phase, so it takes no period.'
                )
            period = whole_steps(record.period, self.dt, here / "period")
            if period > self.total_steps:
                length = self.total_steps * self.dt
                raise here.error(f"the period is longer than the {length:g} ms of the whole phase.")
            entries = units if axes == (f"{owner}:post",) else None
            if units and len(axes) == 2 and weights:
                entries = tuple(synapses_of(weights, units)[0].tolist())
            tap = Tap(variable, period, entries, overall=True)

        def kept(name: str, tap: Tap | None = None) -> Kept:
            on_pattern = not name.endswith(".weights") and circuit.axes.get(names[name])
            listed = name.endswith(".synapses") or bool(on_pattern and circuit.pattern(names[name]))
            return Kept(names[name], units, listed, tap)

        # A rule's variables come along, and so do weights that are a matrix anyway.
        along = [n for n in names if owner_of(n) == owner and names[n] == n]
        along += [f"{owner}.weights"] * isinstance(weights, Dense)
        self.kept |= {name: kept(name) for name in along if name not in self.kept}
        self.kept[record.of] = kept(record.of, tap)

    @property
    def total_steps(self) -> int:
        return self.steps * self.stimuli * self.phase.epochs

    def refuse_oversized(self, itemsize: int) -> None:
        circuit, sizes = self.circuit, {}
        for name, tap in self.taps.items():
            units = len(tap.units) if tap.units else circuit.sizes[owner_of(name)]
            sizes[name] = self.stimuli * (self.steps // tap.period if tap.period else 1) * units
        for name, kept in self.kept.items():
            post, pre = (circuit.sizes[end] for end in circuit.connections[owner_of(name)])
            size = len(kept.units) * pre if kept.units else post * pre
            if kept.listed:
                size = min(size, circuit.memory[f"{owner_of(kept.variable)}.w"].values.size)
            elif not name.endswith(".weights"):
                size = min(size, math.prod(circuit.extent(kept.variable)))
            if kept.tap:
                sizes[name] = size * (self.total_steps // kept.tap.period)
                continue
            cure = 'Record some "units"'
            if f"{owner_of(name)}.synapses" in self.recordable():
                cure += f', or "{owner_of(name)}.synapses"'
            with (self.origin / "record").blamed():
                reserve(2 * itemsize * size, f'the matrix "{name}"', f"{cure}.")
        needed = itemsize * sum(size for size in sizes.values() if size * itemsize > LARGE)
        if needed and needed > (room := disk_room()):
            raise (self.origin / "record").error(
                f"the recordings need {describe_bytes(needed)}, and the disk has room for "
                f'{describe_bytes(room)}. The largest is "{max(sizes, key=lambda n: sizes[n])}": '
                'record it less often, or for fewer "units" or stimuli.'
            )
