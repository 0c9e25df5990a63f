"""What a run records of itself: versions, the data's hash, and what ran where."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from neurosim.circuit.operations import Circuit, Define, Send, owner_of
from neurosim.equations.tree import Symbol
from neurosim.resources.sharing import digest
from neurosim.running.setup import Setup
from neurosim.spec.study import Study

_PACKAGES = ("neurosim-circuits", "llvmlite", "numpy", "scipy", "xarray")


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _work(setup: Setup) -> list[dict[str, Any]]:
    """Return, for each phase, the layers and connections that the engine runs, and the others."""

    def owners(circuit: Circuit, variables: Sequence[str]) -> list[str]:
        names = set()
        for variable in variables:
            operation = circuit.operations.get(variable)
            if not (isinstance(operation, Define) and isinstance(operation.expression, Symbol)):
                names.add(owner_of(operation.weights if isinstance(operation, Send) else variable))
        return [
            name for name in [*setup.circuit.shapes, *setup.circuit.connections] if name in names
        ]

    return [
        {
            "phase": name,
            "engine": owners(plan.circuit, [*plan.schedule.moments, *plan.schedule.states]),
            "numpy": owners(plan.circuit, [*plan.schedule.front, *plan.schedule.back]),
            "rules": [*plan.fits, *plan.schedule.updates],
        }
        for name, plan in setup.plans.items()
    ]


def describe(study: Study, setups: Sequence[Setup]) -> dict[str, Any]:
    first = setups[0]
    uses_brian2 = any(setup.experiment.engine == "brian2" for setup in setups)
    sources = {id(setup.loaded): setup.loaded for setup in setups}.values()
    return {
        "name": study.name,
        "engine": " and ".join(dict.fromkeys(setup.experiment.engine for setup in setups)),
        "work": [_work(setup) for setup in setups],
        "sweep": [axis.name for axis in study.axes],
        "seed": first.experiment.seed,
        "versions": _versions() | ({"brian2": version("brian2")} if uses_brian2 else {}),
        "data": {
            "sha256": digest([(stimuli.images, stimuli.labels) for stimuli in sources]),
            "count": len(first.loaded),
            "used": len(first.stimuli),
            "shape": list(first.stimuli.shape),
            "credit": first.loaded.credit,
        },
        "shapes": [{name: list(s) for name, s in setup.circuit.shapes.items()} for setup in setups],
    }
