"""Running, checking and redrawing experiments: what the command line and Python users call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import Location, SimulationError
from neurosim.extending.hooks import PluginsArgument, using
from neurosim.resources.memory import spilling_to, trimming
from neurosim.resources.sharing import sharing
from neurosim.results.claiming import claimed, fresh
from neurosim.results.collection import Results
from neurosim.results.files import writing
from neurosim.results.folder import STIMULI_FILE, load, save
from neurosim.results.report import figure_files, write_report
from neurosim.results.weights import saved_points
from neurosim.running.failures import check_step
from neurosim.spec import fields
from neurosim.spec.data import Data
from neurosim.spec.document import dump
from neurosim.spec.loading import load_study
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import override, set_source
from neurosim.spec.study import Study
from neurosim.spec.values import Text, Tree, adopt
from neurosim.stimuli import preparation
from neurosim.stimuli.collection import Stimuli
from neurosim.studies.comparison import Comparison, compare_engines
from neurosim.studies.exporting import brian2_script
from neurosim.studies.running import StudyProgress, Where, check_study, run_study

ExperimentArgument = str | Path | Mapping[str, Any]
DataArgument = str | Path | Array | Stimuli | None


def study_and_stimuli(
    experiment: ExperimentArgument,
    data: DataArgument,
    seed: int | None,
    overrides: Mapping[str, Any] | None,
    engine: str | None = None,
    sweep: Mapping[str, Any] | None = None,
) -> tuple[Study, Stimuli | None]:
    path = data if isinstance(data, str | Path) else None
    study = load_study(experiment, path, seed, overrides, engine, sweep)
    if data is not path:
        set_source(study.tree, None, Location("data"))
    if study.tree.get("start_from") and "seed" not in study.tree:
        variant = study.variants[0]
        if start := variant.experiment.start_from:
            with (variant.origin / "start_from").blamed():
                saved = start.at.get("seed", min(x.at["seed"] for x in saved_points(start.run)))
            # The saved run's seed, so that the two give what one unbroken run would.
            study.tree.put("seed", saved, study.tree.places["start_from"])
            study = replace(study)
    if data is path:
        return study, None
    return study, data if isinstance(data, Stimuli) else Stimuli(np.asarray(data))


@contextmanager
def running() -> Iterator[None]:
    try:
        with sharing(), trimming():
            yield
    except MemoryError as error:
        raise SimulationError(f"out of memory. {error}") from None


def simulate(
    study: Study,
    given: Stimuli | None,
    out: Path | None,
    overwrite: bool,
    where: Where,
    progress: StudyProgress = lambda *_: None,
) -> Results:
    """Run a study and, if there is a folder, save its numbers. Nothing is drawn."""
    with running(), claimed(out, overwrite or study.is_sweep) if out else nullcontext() as staging:
        with spilling_to(staging):
            results = run_study(study, given, progress, where, staging, overwrite)
        if given is not None:
            set_source(study.tree, Text.at(STIMULI_FILE, Location("data")), Location("data"))
            results.experiment = dump(study.tree)
        if staging:
            save(results, given, staging, outdated=figure_files(staging.parent))
    return results


def run(
    experiment: ExperimentArgument,
    data: DataArgument = None,
    out: str | Path | None = None,
    seed: int | None = None,
    engine: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
    plugins: PluginsArgument = None,
    sweep: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Run an experiment, given by its shipped name, by its path, or as a dict.

    `data` replaces the experiment's stimuli: a path, a source's name, an array or `Stimuli`.
    `engine` is "native" or "brian2"; by default it is the experiment's own, or else native.
    `overrides` maps parameters' names or fields' dotted paths to values, and `sweep` to lists of
    them. `plugins` are Python files or classes. Points run in so many local `workers`, or on a Dask
    `scheduler`. Nothing is written or drawn unless `out` names a folder. A study that stopped there
    goes on, and a finished run is replaced only on `overwrite`.
    """
    folder = None if out is None else Path(out).expanduser()
    with using(plugins):
        study, given = study_and_stimuli(experiment, data, seed, overrides, engine, sweep)
        results = simulate(study, given, folder, overwrite, Where(workers, scheduler))
        if folder:
            write_report(results, folder)
    return results


def validate(
    experiment: ExperimentArgument,
    data: DataArgument = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsArgument = None,
    sweep: Mapping[str, Any] | None = None,
) -> None:
    """Raise an error for the first fault that can be found without simulating."""
    with using(plugins), running():
        study, given = study_and_stimuli(experiment, data, None, overrides, None, sweep)
        for setup in check_study(study, given, preview=True)[0].setups:
            for plan in () if study.is_sweep else setup.plans.values():
                check_step(plan, setup.experiment.dt)


def read(experiment: str | Path) -> dict[str, Any]:
    """Return an experiment, with its models written in, as dicts to change and then to `run`."""
    return load_study(experiment).tree


def report(folder: str | Path, *, plugins: PluginsArgument = None) -> Path:
    """Draw a run's figures and report again, without simulating. Return the report's path."""
    with using(plugins):
        return write_report(load(folder), Path(folder).expanduser())


def load_stimuli(source: str | Path, settings: Mapping[str, Any] | None = None) -> Stimuli:
    """Read a path or a source's name, with any of the settings that `data:` takes."""
    tree = Tree(Location("data"))
    set_source(tree, adopt(source, tree.where), tree.where)
    for key, value in (settings or {}).items():
        where = Location(f"--set {key}")
        override(tree, f"data.{key.removeprefix('data.')}", adopt(value, where), where)
    origin = Origin(tree["data"], tree.where)
    with running():
        data = fields.validate(Data, origin)
        stimuli = preparation.load(data, origin)
        assert stimuli is not None
        return preparation.prepare(stimuli, data, origin, seed=0)


def compare(
    experiment: ExperimentArgument,
    data: DataArgument = None,
    overrides: Mapping[str, Any] | None = None,
    stimuli: int | None = None,
    progress: StudyProgress = lambda *_: None,
    *,
    plugins: PluginsArgument = None,
) -> Comparison:
    """Run each condition's first seed on both engines, and compare all recordings.

    `stimuli` limits the phases that do not learn to so many, since Brian2 shows one at a time.
    """
    with using(plugins), running():
        study, given = study_and_stimuli(experiment, data, None, overrides)
        return compare_engines(study, given, stimuli, progress)


def export(
    experiment: ExperimentArgument,
    out: str | Path,
    data: DataArgument = None,
    overrides: Mapping[str, Any] | None = None,
    condition: str | None = None,
    seed: int | None = None,
    *,
    plugins: PluginsArgument = None,
) -> Path:
    """Write a Brian2 script and its arrays into a new folder, and return the script's path."""
    folder = Path(out).expanduser()
    with using(plugins), running(), fresh(folder), writing(folder):
        study, given = study_and_stimuli(experiment, data, seed, overrides)
        script, arrays = brian2_script(study, given, condition)
        np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
        (folder / "circuit.py").write_text(script, encoding="utf-8")
    return folder / "circuit.py"
