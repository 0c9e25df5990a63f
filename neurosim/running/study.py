"""Running a whole study: check every condition, run each point, and gather the results."""

from __future__ import annotations

import platform
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from neurosim.engines import find_engine
from neurosim.results.collection import Results
from neurosim.results.stacking import stack
from neurosim.running.point import PointResult, run_point
from neurosim.running.references import check_references
from neurosim.running.setup import Setup, set_up
from neurosim.running.summary import Summary
from neurosim.sharing import digest
from neurosim.spec.document import dump
from neurosim.spec.study import Point, Study
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.preparation import notes_on

# Called with the number of points that are done, their total, the stage, and its finished share.
StudyProgress = Callable[[int, int, str, float], None]

_PACKAGES = ("neurosim-circuits", "numba", "numpy", "scipy", "xarray")


def check_study(study: Study, given: Stimuli | None, preview: bool) -> tuple[list[Setup], Summary]:
    """Find every fault that can be found without simulating. Return a setup for each condition."""
    for variant in study.variants:
        _ = variant.experiment
    setups = [set_up(Point(v, v.experiment.seed), given, preview) for v in study.variants]
    check_references(setups)
    return setups, Summary(setups)


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _describe(study: Study, setups: list[Setup], engine: str) -> dict[str, Any]:
    first = setups[0]
    sources = {id(setup.loaded): setup.loaded for setup in setups}.values()
    return {
        "name": study.name,
        "engine": engine,
        "seed": first.experiment.seed,
        "versions": dict(_versions()),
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
        for (phase, sort), note in outcome.notes.items():
            key = point.variant.condition, phase, sort
            alike.setdefault(key, []).append(f'Phase "{phase}"{where}: {note}.')
    others = " The like happened at {} more of its points."
    on_phases = [first + others.format(len(rest)) * bool(rest) for first, *rest in alike.values()]
    return [*dict.fromkeys(on_data), *on_phases]


def run_study(study: Study, given: Stimuli | None, engine: str, progress: StudyProgress) -> Results:
    started = time.perf_counter()
    run_steps = find_engine(engine)
    progress(0, 1, "reading the data", 0)
    setups, summary = check_study(study, given, preview=False)
    points = study.points({setup.point.variant.condition: setup.folds for setup in setups})
    outcomes = []
    for done, point in enumerate(points):

        def report(stage: str, share: float, done: int = done, name: str = str(point)) -> None:
            progress(done, len(points), f"{name}: {stage}" if name else stage, share)

        setup = next(setup for setup in setups if setup.point.variant is point.variant)
        if setup.point.coordinates != point.coordinates:
            setup = set_up(point, setup.loaded)
        outcomes.append(run_point(setup, run_steps, report))
    progress(len(points), len(points), "gathering the results", 0)
    arrays = stack([point.coordinates for point in points], [o.arrays for o in outcomes])
    headlines = summary.headlines(arrays)
    about = _describe(study, setups, engine) | {"seconds": round(time.perf_counter() - started, 2)}
    notes = _notes(setups, points, outcomes)
    return Results(
        arrays, headlines, summary.claims(arrays, headlines), notes, about, dump(study.tree)
    )
