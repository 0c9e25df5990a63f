"""Running a whole study: check every condition, run each point, and gather the results."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from neurosim.circuit.operations import Circuit, Define, Send, owner_of
from neurosim.equations.tree import Symbol
from neurosim.results.collection import Results
from neurosim.results.stacking import stack
from neurosim.running.point import PointResult, run_point
from neurosim.running.references import check_references
from neurosim.running.setup import Setup, set_up
from neurosim.running.summary import Summary
from neurosim.sharing import digest
from neurosim.spec.document import dump
from neurosim.spec.study import Point, Study, Variant, table_of_points
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.preparation import notes_on

# Called with the number of points that are done, their total, the stage, and its finished share.
StudyProgress = Callable[[int, int, str, float], None]

_PACKAGES = ("neurosim-circuits", "numba", "numpy", "scipy", "xarray")


def check_study(
    variants: Sequence[Variant], given: Stimuli | None, preview: bool
) -> tuple[list[Setup], Summary]:
    """Find every fault that can be found without simulating. Return a setup for each condition."""
    for variant in variants:
        _ = variant.experiment
    setups = [set_up(Point(v, v.experiment.seed), given, preview) for v in variants]
    check_references(setups)
    return setups, Summary(setups)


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


def _describe(study: Study, setups: list[Setup]) -> dict[str, Any]:
    first = setups[0]
    uses_brian2 = any(setup.experiment.engine == "brian2" for setup in setups)
    sources = {id(setup.loaded): setup.loaded for setup in setups}.values()
    return {
        "name": study.name,
        "engine": " and ".join(dict.fromkeys(setup.experiment.engine for setup in setups)),
        "work": [_work(setup) for setup in setups],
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


def _notes(setups: list[Setup], points: list[Point], outcomes: list[PointResult]) -> list[str]:
    """Return each note on the data once, and one of each sort for each condition and phase."""
    on_data = [
        note
        for setup in setups
        for note in notes_on(setup.loaded, setup.experiment.data, setup.point.variant.origin)
    ]
    alike: dict[object, list[str]] = {}
    for point, outcome in zip(points, outcomes, strict=True):
        where = f" ({point})" if str(point) else ""
        for (subject, sort), note in outcome.notes.items():
            key = point.variant.condition, subject, sort
            alike.setdefault(key, []).append(f"{subject}{where}: {note}.")
    others = " The like happened at {} more of its points."
    on_phases = [first + others.format(len(rest)) * bool(rest) for first, *rest in alike.values()]
    return [*dict.fromkeys(on_data), *on_phases]


def run_study(
    study: Study, given: Stimuli | None, progress: StudyProgress, variants: Sequence[Variant] = ()
) -> Results:
    """Run a study, or other `variants` in place of its own."""
    started = time.perf_counter()
    progress(0, 1, "reading the data", 0)
    setups, summary = check_study(variants or study.variants, given, preview=False)
    points = table_of_points([(setup.point.variant, setup.folds) for setup in setups])
    outcomes = []
    for done, point in enumerate(points):

        def report(stage: str, share: float, done: int = done, name: str = str(point)) -> None:
            progress(done, len(points), f"{name}: {stage}" if name else stage, share)

        setup = next(setup for setup in setups if setup.point.variant is point.variant)
        if setup.point.coordinates != point.coordinates:
            setup = set_up(point, setup.loaded)
        outcomes.append(run_point(setup, report))
    progress(len(points), len(points), "gathering the results", 0)
    arrays = stack([point.coordinates for point in points], [o.arrays for o in outcomes])
    headlines = summary.headlines(arrays)
    about = _describe(study, setups) | {"seconds": round(time.perf_counter() - started, 2)}
    notes = _notes(setups, points, outcomes)
    return Results(
        arrays, headlines, summary.claims(arrays, headlines), notes, about, dump(study.tree)
    )
