"""The run folder: writing it without losing an earlier one, and reading it back."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np

from neurosim.arrays import files_from_memory
from neurosim.errors import InputError, NeurosimError
from neurosim.results.collection import Claim, Headline, Results
from neurosim.results.netcdf import read_arrays, write_arrays
from neurosim.results.tables import write_readouts
from neurosim.stimuli.collection import Stimuli

FORMAT = 1
STIMULI_FILE = "stimuli.npz"
_STAGING = ".running-"


def unused_path(name: str, suffix: str = "") -> Path:
    """Return `runs/NAME`, or the first of `runs/NAME-2`, `runs/NAME-3`, … that is free."""
    paths = (Path("runs", name + f"-{number}" * (number > 1) + suffix) for number in count(1))
    return next(path for path in paths if not path.exists())


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NeurosimError(f"cannot write to {folder}: {error.strerror or error}.") from None


@contextmanager
def claimed(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Hold a folder for one run, and yield a place in it where the new files can be made.

    It refuses at once a folder that is in use or read-only, and leaves nothing if the run fails.
    """
    new = [path for path in [folder, *folder.parents] if not path.exists()]
    try:
        if entries := [] if new else [path.name for path in folder.iterdir()]:
            finished = "run.json" in entries
            if not finished and not all(name.startswith(_STAGING) for name in entries):
                raise InputError(f"{folder} is not empty, and is not a run. Choose a new folder.")
            if not overwrite:
                state = (
                    "already holds a run" if finished else "has a run that is going or was killed"
                )
                raise InputError(
                    f"{folder} {state}. Choose a new folder, or ask to replace it with "
                    "--overwrite (overwrite=True in Python)."
                )
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
    except OSError as error:
        raise InputError(f"cannot use {folder} as the run folder: {error.strerror}.") from None
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        for path in new:
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()


@contextmanager
def fresh(folder: Path) -> Iterator[None]:
    """Hold a folder that must be new or empty, for files that are not a run's."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder.")
    with claimed(folder, overwrite=False):
        yield


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def save(results: Results, given: Stimuli | None, staging: Path, outdated: list[Path]) -> None:
    """Write a run's numbers. An earlier run's files go only once the new ones are whole."""
    folder = staging.parent
    with writing(folder):
        write_arrays(results, staging / "results.nc")
        write_readouts(results, staging / "readouts.csv")
        for path in files_from_memory():
            if str(path) in results.experiment:
                shutil.copy(path, staging)
                results.experiment = results.experiment.replace(str(path), path.name)
        (staging / "experiment.yaml").write_text(results.experiment, encoding="utf-8")
        _write_json(staging / "summary.json", results.summary)
        if given is not None:
            np.savez(
                staging / STIMULI_FILE, allow_pickle=False, images=given.images, **given.labels
            )
        record = {
            "format": FORMAT,
            **results.about,
            "headlines": [asdict(headline) for headline in results.headlines],
            "claims": [asdict(claim) for claim in results.claims],
            "notes": results.notes,
        }
        _write_json(staging / "run.json", record)
        for path in [*outdated, folder / "report.html", folder / "readouts.csv"]:
            path.unlink(missing_ok=True)
        # Last of all `run.json`, which marks a folder as a finished run.
        for file in sorted(staging.iterdir(), key=lambda file: file.name == "run.json"):
            file.replace(folder / file.name)


def load(folder: str | Path) -> Results:
    """Read the results in a run folder."""
    folder = Path(folder).expanduser()
    if not (folder / "run.json").is_file():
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
            (folder / "experiment.yaml").read_text(encoding="utf-8"),
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the run in {folder} is damaged: {error}") from None
