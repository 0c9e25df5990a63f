"""Engines advance a circuit through time, following its schedule."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from neurosim.engines.task import Outcome, Task
from neurosim.resources.profiling import stage


@dataclass(frozen=True)
class Engine:
    run: Callable[[Task], Outcome]
    # Whether NumPy computes for it all that depends on the stimulus alone. An engine that serves
    # as a check leaves it only the plugin layers, and what they read.
    hoists: bool


def _on_demand(name: str) -> Callable[[Task], Outcome]:
    def run(task: Task) -> Outcome:
        with stage(f"importing the {name} engine"):
            engine = import_module(f"neurosim.engines.{name}.engine")
        outcome: Outcome = engine.run(task)
        return outcome

    return run


ENGINES = {
    "native": Engine(_on_demand("native"), hoists=True),
    "brian2": Engine(_on_demand("brian2"), hoists=False),
}
