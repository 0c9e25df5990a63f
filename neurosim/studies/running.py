"""Running a whole study: check every point, run those that are not done, and gather the results."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.errors import InputError, Location, NeurosimError, SimulationError
from neurosim.extending.hooks import registry
from neurosim.resources.threads import cores, one_thread
from neurosim.results.collection import FAILURES, Results
from neurosim.results.points import POINTS, PointResult, PointStore
from neurosim.results.stacking import Labelled, Place, Plain, stack
from neurosim.running.point import run_point
from neurosim.running.references import check_references
from neurosim.running.setup import set_up
from neurosim.spec.document import dump
from neurosim.spec.overrides import shortest
from neurosim.spec.parts import conditions_of
from neurosim.spec.study import Point, Study
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.notes import notes_on
from neurosim.studies.about import describe
from neurosim.studies.dimensions import check_dimensions
from neurosim.studies.resuming import discard_points, open_store
from neurosim.studies.summary import Summary
from neurosim.studies.table import Entry, Points
from neurosim.studies.workers import Done, Job, on_processes, pack

if TYPE_CHECKING:
    from xarray import DataArray

# Called with the number of points that are done, their total, the stage, and its finished share.
StudyProgress = Callable[[int, int, str, float], None]


@dataclass(frozen=True)
class Where:
    """Where points run: in so many local processes, or on a Dask scheduler's workers."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and (self.scheduler or self.workers < 1):
            raise InputError("give either a number of workers above 0, or a scheduler.")
        if self.scheduler and not find_spec("distributed"):
            raise InputError("it needs Dask: pip install distributed", Location("--scheduler"))


def check_study(
    study: Study, given: Stimuli | None, preview: bool, progress: StudyProgress = lambda *_: None
) -> tuple[Points, Summary]:
    """Find every fault that can be found without simulating."""
    for variant in study.variants:
        _ = variant.experiment
    setups = [set_up(Point(v, v.experiment.seed), given, preview) for v in study.variants]
    check_references(setups, study.axes)
    check_dimensions(setups, study.axes)
    points, summary = Points(study, setups), Summary(setups, study.axes)
    points.survey(given, preview, lambda share: progress(0, 1, "checking the sweep", share))
    return points, summary


class _Run:
    def __init__(
        self, points: Points, store: PointStore, token: str, progress: StudyProgress
    ) -> None:
        self.points, self.store, self.token, self.progress = points, store, token, progress
        self.done, self.total = 0, len(points)

    def here(self, job: Job, entries: Sequence[Entry]) -> Iterator[Done]:
        # A sweep's setups are those of its first values only.
        setups = () if job.study.is_sweep else self.points.setups
        ready = {(s.point.variant.condition, s.point.seed, s.point.held_out): s for s in setups}
        for entry in entries:
            name = "" if job.study.is_sweep else self.points.describe(entry)

            def report(stage: str, share: float, name: str = name) -> None:
                self.progress(self.done, self.total, f"{name}: {stage}" if name else stage, share)

            if setup := ready.get((entry.condition, entry.seed, entry.held_out)):
                yield entry, run_point(setup, report, job.keeps_weights)
            else:
                yield entry, job.run(entry, report)

    def run(self, job: Job, workers: int, client: Any) -> None:
        wanted = {self.points.key(entry, self.token): entry for entry in self.points}
        stored = self.store.keys()
        entries = [x for key, x in wanted.items() if key not in stored or not self.store.get(key)]
        self.done = self.total - len(entries)
        del wanted, stored
        if client and entries:
            from neurosim.studies.cluster import on_cluster

            results = on_cluster(pack(job, self.points), entries, client)
        elif entries and min(workers, self.total) > 1:
            results = on_processes(pack(job, self.points), entries, min(workers, self.total))
        else:
            results = self.here(job, entries)
        self.progress(self.done, self.total, "running", 0)
        with closing(results):  # type: ignore[type-var]
            for entry, result in results:
                alone = self.total == 1 and not job.study.is_sweep
                self.store.put(self.points.key(entry, self.token), result, hold=alone)
                self.done += 1
                self.progress(self.done, self.total, "running", 0)

    def result(self, entry: Entry) -> PointResult:
        if (found := self.store.get(self.points.key(entry, self.token))) is None:
            raise NeurosimError("a finished point has gone from the run folder. Run it again.")
        return found

    def gather(self) -> tuple[dict[str, DataArray], list[str]]:
        """Return the arrays, and one note of each sort for each condition and phase."""
        table, points = self.points.table(), self.points
        alike: dict[object, tuple[Entry, str, str, set[Place]]] = {}
        failures: dict[Place, str] = {}

        def each() -> Iterator[tuple[Place, Mapping[str, Labelled]]]:
            for entry, place in points.placed(table):
                result = self.result(entry)
                for subject, sort, note in result.notes:
                    key = entry.condition, subject, sort
                    alike.setdefault(key, (entry, subject, note, set()))[3].add(place)
                if result.failure:
                    failures[place] = result.failure
                yield place, result.arrays

        if table.ticks:
            arrays = stack(table, each)
        else:
            arrays = {name: x.array() for _, own in each() for name, x in own.items()}
        notes = []
        for entry, subject, note, places in alike.values():
            where = f" ({name})" if (name := points.describe(entry)) else ""
            others = f" The like happened at {len(places) - 1} more of its points."
            notes.append(f"{subject}{where}: {note}." + others * (len(places) > 1))
        if failures and len(failures) == self.total:
            raise SimulationError(f"every point failed. The first: {next(iter(failures.values()))}")
        if points.study.is_sweep:
            reasons = np.full(table.shape, "", object)
            for place, reason in failures.items():
                reasons[place] = reason
            coords = {name: Plain((name,), np.array(x), {}) for name, x in table.ticks.items()}
            data = Plain(tuple(table.ticks), reasons if failures else reasons.astype(str), {})
            arrays[FAILURES] = Labelled("failure", data, coords | dict(table.coords)).array()
        if failures:
            notes.append(
                f"{len(failures)} of {self.total} points failed, and are NaN in the results. "
                f'"{FAILURES}" has each reason. The first: {next(iter(failures.values()))}'
            )
        return arrays, notes


def run_study(
    study: Study,
    given: Stimuli | None,
    progress: StudyProgress,
    where: Where | None = None,
    staging: Path | None = None,
    overwrite: bool = False,
) -> Results:
    """Run a study. In `staging` each point is kept as it finishes, and is not run again."""
    started, where = time.perf_counter(), where or Where()
    workers = where.workers or (cores() if study.is_sweep else 1)
    progress(0, 1, "reading the data", 0)
    with ExitStack() as held:
        if study.is_sweep or where != Where():
            held.enter_context(one_thread())
        points, summary = check_study(study, given, False, progress)
        # Hashing the data takes as long as a short run, and needs no lock.
        described = held.enter_context(ThreadPoolExecutor(1)).submit(describe, study, points.setups)
        client = None
        if where.scheduler:
            from neurosim.studies.cluster import connected

            client = held.enter_context(connected(where.scheduler))
        store, record = PointStore(staging), {"token": ""}
        if staging and (study.is_sweep or len(points) > 1):
            store, record = open_store(points, staging, overwrite)
        elif staging:
            discard_points(staging, overwrite)
        elif study.is_sweep:
            store = PointStore(Path(held.enter_context(tempfile.TemporaryDirectory())))
        run = _Run(points, store, record["token"], progress)
        try:
            run.run(Job(study, points.sources, keeps_weights=bool(staging)), workers, client)
            progress(run.total, run.total, "gathering the results", 0)
            arrays, notes = run.gather()
        except (InputError, SimulationError):
            # The same settings would fail again, so there is nothing to go on with.
            if staging:
                shutil.rmtree(staging / POINTS, ignore_errors=True)
            raise
    on_data = [
        x
        for s in points.setups
        for x in notes_on(s.loaded, s.experiment.data, s.point.variant.origin)
    ]
    headlines = summary.headlines(arrays)
    about = described.result() | {"seconds": round(time.perf_counter() - started, 2)}
    about |= {"study": record} if staging and study.is_sweep else {}
    notes += [
        f'The condition "{name}" sets "{key}" itself, so it is the same all along that sweep.'
        for name, changes in conditions_of(study.tree).items()
        for key in study.swept_keys
        if shortest(key) in map(shortest, changes)
    ]
    notes = [*registry().file_failures(), *dict.fromkeys(on_data), *notes]
    return Results(
        arrays, headlines, summary.claims(arrays, headlines), notes, about, dump(study.tree)
    )
