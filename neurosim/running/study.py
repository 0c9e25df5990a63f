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
from neurosim.running.point import run_point
from neurosim.running.references import check_references
from neurosim.running.setup import Setup, set_up
from neurosim.running.summary import Summary
from neurosim.sharing import digest
from neurosim.spec.document import dump
from neurosim.spec.study import Study
from neurosim.stimuli.collection import Stimuli

# Called with the number of points that are done, their total, the stage, and its finished share.
StudyProgress = Callable[[int, int, str, float], None]

_PACKAGES = ("neurosim-circuits", "numba", "numpy", "scipy", "xarray")


def check_study(study: Study, given: Stimuli | None, preview: bool) -> tuple[list[Setup], Summary]:
    """Find every fault that can be found without simulating. Return a setup for each condition."""
    for variant in study.variants:
        _ = variant.experiment
    firsts = {point.variant.condition: point for point in reversed(study.points)}
    setups = [set_up(firsts[variant.condition], given, preview) for variant in study.variants]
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
            "shape": list(first.stimuli.shape),
            "credit": first.loaded.credit,
        },
        "shapes": [{name: list(s) for name, s in setup.circuit.shapes.items()} for setup in setups],
    }


def run_study(study: Study, given: Stimuli | None, engine: str, progress: StudyProgress) -> Results:
    started = time.perf_counter()
    run_steps, total = find_engine(engine), len(study.points)
    progress(0, total, "reading the data", 0)
    setups, summary = check_study(study, given, preview=False)
    ready = {id(setup.point): setup for setup in setups}
    outcomes = []
    for done, point in enumerate(study.points):

        def report(stage: str, share: float, done: int = done, name: str = str(point)) -> None:
            progress(done, total, f"{name}: {stage}" if name else stage, share)

        outcomes.append(run_point(ready.get(id(point)) or set_up(point, given), run_steps, report))
    progress(total, total, "gathering the results", 0)
    arrays = stack([point.coordinates for point in study.points], [o.arrays for o in outcomes])
    headlines = summary.headlines(arrays)
    about = _describe(study, setups, engine) | {"seconds": round(time.perf_counter() - started, 2)}
    notes = [note for outcome in outcomes for note in outcome.notes]
    return Results(arrays, headlines, summary.claims(headlines), notes, about, dump(study.tree))
