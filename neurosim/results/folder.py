"""The run folder: writing it without losing an earlier one, and reading it back."""

from __future__ import annotations

import json
import math
import re
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from neurosim.errors import InputError, printable
from neurosim.reading.arrays import files_from_memory
from neurosim.reading.texts import read_text
from neurosim.resources.profiling import stage
from neurosim.results.claiming import UNFINISHED
from neurosim.results.collection import Claim, Headline, Results
from neurosim.results.files import write_json, writing
from neurosim.results.netcdf import read_arrays, write_arrays
from neurosim.results.points import POINTS, WEIGHTS
from neurosim.results.tables import write_failures, write_readouts
from neurosim.stimuli.collection import Stimuli

FORMAT = 2
STIMULI_FILE = "stimuli.npz"
_OURS = re.compile(r"[0-9a-f]{32}\.(point|json|npy)")


def study_in(folder: Path) -> dict[str, Any] | None:
    """Return what identifies the finished sweep in a folder, if it has one."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((folder / "run.json").read_text(encoding="utf-8"))["study"])
    return None


def _link(source: Path, target: Path) -> None:
    """The source stays, so a run that is killed just now still has all of its points."""
    if not target.exists():
        try:
            target.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, target)


def _merge(staging: Path, part: str, replacing: bool) -> None:
    source, target = staging / part, staging.parent / part
    files = [file for file in source.glob("*") if _OURS.fullmatch(file.name)]
    for old in target.glob("*") if replacing else ():
        if _OURS.fullmatch(old.name) and not (source / old.name).exists():
            old.unlink()
    for file in files:
        target.mkdir(exist_ok=True)
        _link(file, target / file.name)
    with suppress(OSError):
        target.rmdir()


@stage("saving")
def save(results: Results, given: Stimuli | None, staging: Path, outdated: list[Path]) -> None:
    """Write a run's numbers. An earlier run's files go only once the new ones are whole."""
    folder, whole = staging.parent, staging / "whole"
    with writing(folder):
        shutil.rmtree(whole, ignore_errors=True)
        whole.mkdir()
        try:
            _write_files(results, given, whole)
        except BaseException:
            shutil.rmtree(whole, ignore_errors=True)
            raise
        study, before = results.about.get("study"), study_in(folder)
        replacing = not (study and before and study["token"] == before["token"])
        # Only a sweep can grow, so only its points are worth their room.
        if not study:
            shutil.rmtree(staging / POINTS, ignore_errors=True)
        for name in ("report.html", "readouts.csv", "failures.csv"):
            (folder / name).unlink(missing_ok=True)
        for path in outdated:
            path.unlink(missing_ok=True)
        for part in (POINTS, WEIGHTS):
            _merge(staging, part, replacing)
        # Last of all `run.json`, which marks a folder as a finished run.
        for file in sorted(whole.iterdir(), key=lambda file: file.name == "run.json"):
            file.replace(folder / file.name)


def _write_stimuli(stimuli: Stimuli, path: Path) -> None:
    """`numpy.savez` takes names as arguments, so it could not save a label called `file`."""
    others = {**stimuli.labels, **stimuli.maps, **stimuli.landmarks}
    arrays = {name + "_label" * (name == "images"): values for name, values in others.items()}
    with ZipFile(path, "w") as archive:
        for name, values in {"images": stimuli.images, **arrays}.items():
            with archive.open(f"{printable(name)}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def _write_files(results: Results, given: Stimuli | None, folder: Path) -> None:
    def number(value: float) -> float | None:
        return value if math.isfinite(value) else None

    write_arrays(results, folder / "results.nc")
    write_readouts(results, folder / "readouts.csv")
    write_failures(results, folder / "failures.csv")
    for path in files_from_memory():
        if str(path) in results.experiment:
            shutil.copy(path, folder)
            results.experiment = results.experiment.replace(str(path), path.name)
    (folder / "experiment.yaml").write_text(results.experiment, encoding="utf-8")
    write_json(folder / "summary.json", {name: number(x) for name, x in results.summary.items()})
    if given is not None:
        _write_stimuli(given, folder / STIMULI_FILE)
    record = {
        "format": FORMAT,
        **results.about,
        "headlines": [asdict(headline) for headline in results.headlines],
        "claims": [asdict(claim) for claim in results.claims],
        "notes": results.notes,
    }
    write_json(folder / "run.json", record)


def load(folder: str | Path) -> Results:
    """Read the results in a run folder."""
    folder = Path(folder).expanduser()
    if not (folder / "run.json").is_file():
        if (folder / UNFINISHED).is_dir():
            raise InputError(f"the run in {folder} has not finished. Its command goes on with it.")
        raise InputError(f"{folder} is not a run folder: it has no run.json.")
    try:
        about = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        if (found := about.pop("format")) > FORMAT:
            raise InputError(f"{folder} has format {found}, which needs a newer neurosim.")
        return Results(
            read_arrays(folder / "results.nc"),
            [Headline(**headline) for headline in about.pop("headlines")],
            [Claim(**claim) for claim in about.pop("claims")],
            about.pop("notes"),
            about,
            read_text(folder / "experiment.yaml"),
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the run in {folder} is damaged: {error}") from None
