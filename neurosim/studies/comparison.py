"""Running the same circuits on both engines, and measuring how far their recordings differ."""

from __future__ import annotations

import copy
import math
import time
from dataclasses import dataclass, replace

import numpy as np

from neurosim.circuit.operations import Noise
from neurosim.engines import ENGINES
from neurosim.errors import InputError, Location, SimulationError
from neurosim.results.collection import Results
from neurosim.running.setup import set_up
from neurosim.spec.overrides import override
from neurosim.spec.study import Point, Study, Variant
from neurosim.spec.values import adopt
from neurosim.stimuli.collection import Stimuli
from neurosim.studies.running import StudyProgress, run_study

_UNUSED = ("seeds", "folds", "readouts", "summary", "expect", "figures")
# For the added time course: about this many points over its first so many steps.
_FRAMES, _LONGEST = 100, 2000


@dataclass(frozen=True)
class Comparison:
    # The largest absolute difference, and the largest size, of each recording.
    differences: dict[str, float]
    sizes: dict[str, float]
    # Both by engine.
    seconds: dict[str, float]
    results: dict[str, Results]
    noisy: bool
    # The recordings that differ by more than rounding explains, in a circuit that is not chaotic.
    disagreements: list[str]


def _for_comparing(
    variant: Variant, given: Stimuli | None, stimuli: int | None
) -> tuple[Variant, bool]:
    """Keep every recording and drop what is made of them. Add a time course if there is none."""
    tree, where = copy.deepcopy(variant.tree), Location("compare")
    for key in _UNUSED:
        tree.pop(key, None)
    variant = replace(variant, tree=tree)
    setup = set_up(Point(variant, variant.experiment.seed), given)
    changes: dict[str, object] = {}
    for name, plan in setup.plans.items():
        changes[f"phases.{name}.record"] = [
            record.model_dump(exclude={"keep"}, exclude_defaults=True)
            for record in plan.phase.record
        ]
        if stimuli and not plan.phase.learn:
            changes[f"phases.{name}.stimuli"] = plan.phase.stimuli.model_dump() | {
                "at_most": min(stimuli, len(plan.shown))
            }
        if stimuli and plan.phase.calibrate:
            changes[f"phases.{name}.calibrate.stimuli"] = min(stimuli, plan.phase.calibrate.stimuli)
    plans = [
        plan
        for plan in setup.plans.values()
        if plan.taps and plan.schedule.states and plan.steps > 1
    ]
    if plans and not any(tap.period for plan in plans for tap in plan.taps.values()):
        plan = plans[-1]
        states = [name for name in plan.schedule.states if name not in plan.taps]
        changes[f"phases.{plan.name}-course"] = {
            "stimuli": plan.phase.stimuli.model_dump() | {"at_most": 1},
            "steps": min(plan.steps, _LONGEST),
            "until": plan.phase.until,
            "tolerance": plan.phase.tolerance,
            "period": (1 if plan.phase.until else math.ceil(min(plan.steps, _LONGEST) / _FRAMES))
            * variant.experiment.dt,
            "record": [
                *(name for name in plan.taps if not plan.schedule.is_fixed(name)),
                *states[:2],
            ],
        }
    tree = copy.deepcopy(tree)
    for key, value in changes.items():
        override(tree, key, adopt(value, where), where)
    noisy = any(isinstance(operation, Noise) for operation in setup.circuit.operations.values())
    return replace(variant, tree=tree), noisy


def compare_engines(
    study: Study, given: Stimuli | None, stimuli: int | None, progress: StudyProgress
) -> Comparison:
    """Run each condition's first seed on each engine. `stimuli` limits phases that don't learn."""
    variants, noisy = zip(*(_for_comparing(v, given, stimuli) for v in study.variants), strict=True)
    results, seconds = {}, {}
    for engine in ENGINES:
        started = time.perf_counter()
        on_engine = [variant.with_fields({"engine": engine}) for variant in variants]
        try:
            results[engine] = run_study(study.of(on_engine), given, progress)
        except SimulationError as error:
            raise SimulationError(f"on the {engine} engine, {error.message}", error.where) from None
        seconds[engine] = time.perf_counter() - started
    differences, sizes = {}, {}
    first, second = results.values()
    for name in (name for name in first if not name.startswith("parameters/")):
        a, b = (np.asarray(r[name].values, float) for r in (first, second))
        # If one engine stopped later than the other, the time courses are not even as long.
        alike = a.shape == b.shape and np.array_equal(np.isnan(a), np.isnan(b))
        differences[name] = float(np.nanmax(np.abs(a - b))) if alike else math.inf
        sizes[name] = float(np.nanmax(np.abs(a)))
    if not differences:
        raise InputError('there is nothing to compare: no phase has a "record".')
    tolerance = 1e-3 if any(v.experiment.precision == "single" for v in variants) else 1e-9
    apart = [name for name, gap in differences.items() if gap > tolerance * max(sizes[name], 1)]
    return Comparison(differences, sizes, seconds, results, any(noisy), apart)
