"""Engines advance a circuit through time, following its schedule."""

from __future__ import annotations

from importlib import import_module

from neurosim.engines.task import Engine, Outcome, Task
from neurosim.errors import InputError, suggest

_MODULES = {"native": "neurosim.engines.native.engine"}


def find_engine(name: str) -> Engine:
    """Return an engine. It is imported only when a phase has steps for it."""
    if name not in _MODULES:
        raise InputError(f'there is no engine "{name}".{suggest(name, _MODULES)}')

    def run(task: Task) -> Outcome:
        engine: Engine = import_module(_MODULES[name]).run
        return engine(task)

    return run
