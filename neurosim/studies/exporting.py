"""Exporting one point of a study as a script for another simulator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from neurosim.arrays import Array
from neurosim.engines import ENGINES
from neurosim.engines.task import Outcome, Tap, Task
from neurosim.errors import InputError
from neurosim.running.point import run_phases
from neurosim.running.setup import set_up
from neurosim.spec.study import Point, Study
from neurosim.stimuli.collection import Stimuli


def brian2_script(
    study: Study, given: Stimuli | None, condition: str | None
) -> tuple[str, dict[str, Array]]:
    """Return the script and its arrays, for the first seed of a condition.

    It runs once on the native engine, for what a script cannot do: filters, fits, calibration.
    """
    from neurosim.engines.brian2.export import export_phases

    variant = study.variant(condition)
    tasks: dict[str, Task] = {}

    def stand_in(task: Task) -> Outcome:
        # A calibration's trials come first, so the last task of each name is the phase itself.
        tasks[task.name] = task
        return ENGINES["native"].run(task)

    engine = replace(ENGINES["brian2"], run=stand_in)
    setup = set_up(Point(variant, variant.experiment.seed), given, engine=engine)
    for plan in setup.plans.values():
        for learner in (setup.circuit.learners[name] for name in plan.schedule.updates):
            raise learner.origin.error(
                "its rule is NumPy code, which a script cannot hold. Write it as equations."
            )
    run_phases(setup, lambda *_: None)
    phases: list[tuple[Task, Mapping[str, Tap], set[str]]] = []
    carried: set[str] = set()
    for name, plan in setup.plans.items():
        if name in tasks:
            taps = {**plan.taps, **{key: kept.tap for key, kept in plan.kept.items() if kept.tap}}
            phases.append((tasks[name], {f"{name}/{k}": tap for k, tap in taps.items()}, carried))
            carried = carried | set(tasks[name].learning)
    if not phases:
        raise InputError("no phase has anything for Brian2 to do: only plugin layers and fits.")
    return export_phases(phases)
