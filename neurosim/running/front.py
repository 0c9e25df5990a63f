"""The front end of a phase: all that depends on the stimulus alone, computed once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import STIMULUS, Memory, Transform, reads
from neurosim.engines.batch import compute
from neurosim.resources.sharing import fingerprint, recall, remember
from neurosim.running.plan import Plan
from neurosim.running.setup import Setup


def _rows(images: Array, shown: Array, dtype: np.dtype[Any]) -> Array:
    """Return the images at some rising indices, as a view if they are next to each other."""
    if shown[-1] - shown[0] + 1 == len(shown):
        return images[shown[0] : shown[-1] + 1].astype(dtype, copy=False)
    return images[shown].astype(dtype, copy=False)


def front_end(
    setup: Setup, plan: Plan, memory: Memory, wanted: Collection[str], given: Mapping[str, Array]
) -> dict[str, Array]:
    """Return the wanted variables that are fixed, each as (stimuli or 1, units or 1).

    A value is known by how it is made, so one that another phase or point has made is found
    without hashing it or making what leads up to it.
    """
    circuit, images, dtype = plan.circuit, setup.stimuli.images, setup.dtype
    keys = {STIMULUS: fingerprint((images, plan.shown, dtype))}
    for name in plan.schedule.front:
        operation = circuit.operations[name]
        inputs = [keys.get(source) or memory[source] for source in reads(operation)]
        constants = [circuit.constants[constant] for constant in circuit.constants_of([name])]
        sizes = [circuit.sizes[axis] for axis in circuit.axes_of(name)]
        keys[name] = fingerprint((operation, inputs, constants, sizes, dtype, given.get(name)))

    values: dict[str, Any] = {}
    uses = Counter(name for name in wanted if plan.schedule.is_fixed(name))
    missing = []
    for name in reversed(plan.schedule.front):
        if uses[name] and (found := recall(keys[name])) is not None:
            values[name] = found
        elif uses[name]:
            missing.append(name)
            uses.update(reads(circuit.operations[name]))
    if uses[STIMULUS]:
        values[STIMULUS] = _rows(images.reshape(len(images), -1), plan.shown, dtype)
    for name in uses:
        if isinstance(memory.get(name), np.ndarray):
            values[name] = np.ascontiguousarray(memory[name], dtype).reshape(1, -1)

    for name in reversed(missing):
        if name in given:
            shape = len(given[name]), *circuit.extent(name)
            values[name] = np.ascontiguousarray(np.broadcast_to(given[name], shape), dtype)
            continue
        values[name] = compute(circuit, name, values, memory, dtype)
        if name in wanted or isinstance(circuit.operations[name], Transform):
            remember(keys[name], values[name])
        # Drop each value once it has served.
        for source in reads(circuit.operations[name]):
            uses[source] -= 1
            if not uses[source]:
                values.pop(source, None)
    return values
