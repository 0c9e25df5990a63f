"""Choosing a folder to write in, and holding it, so that nothing in it is lost."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from neurosim.errors import InputError
from neurosim.results.points import POINTS, SUFFIX

# Holds a run until it is whole. If it is still there afterwards, the run can go on.
UNFINISHED = ".unfinished"
REPLACE = "ask to replace it with --overwrite (overwrite=True in Python)"


def numbered_paths(name: str, suffix: str = "") -> Iterator[Path]:
    name = name.lstrip(".") or "run"
    return (Path("runs", name + f"-{number}" * (number > 1) + suffix) for number in count(1))


def unused_path(name: str, suffix: str = "") -> Path:
    """Return `runs/NAME`, or the first of `runs/NAME-2`, `runs/NAME-3`, … that is free."""
    return next(path for path in numbered_paths(name, suffix) if not path.exists())


@contextmanager
def claimed(folder: Path, may_hold_a_run: bool) -> Iterator[Path]:
    """Hold a folder for one run, and yield the place in it where the new files are made.

    It refuses at once a folder that is in use or read-only. If the run stops, only its finished
    points stay.
    """
    from filelock import FileLock, Timeout

    staging = folder / UNFINISHED
    with ExitStack() as held:
        try:
            # Resolved, since `missing/..` does not exist and yet leads to a folder that does.
            real = folder.resolve()
            new = [path for path in [real, *real.parents] if not path.exists()]
            entries = [] if new else [path.name for path in real.iterdir()]
            if "run.json" not in entries and UNFINISHED not in entries and entries:
                raise InputError(f"{folder} is not empty, and is not a run. Choose a new folder.")
            if "run.json" in entries and not may_hold_a_run:
                raise InputError(
                    f"{folder} already holds a run. Choose a new folder, or {REPLACE}."
                )
            staging.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(staging / "lock", timeout=0))
        except Timeout:
            raise InputError(f"another run is going on in {folder}. Choose a new folder.") from None
        except OSError as error:
            raise InputError(f"cannot use {folder} as the run folder: {error.strerror}.") from None
        try:
            yield staging
        except BaseException:
            if any(staging.glob(f"{POINTS}/*{SUFFIX}")):
                new = []
                raise
            shutil.rmtree(staging, ignore_errors=True)
            raise
        else:
            shutil.rmtree(staging, ignore_errors=True)
        finally:
            for path in new:
                with suppress(OSError):
                    path.rmdir()


@contextmanager
def fresh(folder: Path) -> Iterator[None]:
    """Hold a folder that must be new or empty, for files that are not a run's."""
    if (real := folder.resolve()).is_dir() and any(real.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder.")
    with claimed(folder, may_hold_a_run=False):
        yield
