"""Deciding whether the points in a folder belong to this study, so that it can go on from them."""

from __future__ import annotations

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any

from neurosim.errors import InputError
from neurosim.extending.hooks import registry
from neurosim.extending.plugin_code import code_digest
from neurosim.reading.arrays import is_from_memory
from neurosim.resources.sharing import digest
from neurosim.results.claiming import REPLACE, UNFINISHED, numbered_paths, unused_path
from neurosim.results.files import write_json, writing
from neurosim.results.folder import study_in
from neurosim.results.points import POINTS, WEIGHTS, PointStore
from neurosim.spec.loading import words_in
from neurosim.spec.study import PRESENTATION, Study
from neurosim.spec.values import Text, leaves
from neurosim.studies.table import Points

_RECORD = "study.json"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((key, _plain(item)) for key, item in value.items())
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return Path(value).name if isinstance(value, str) and is_from_memory(Path(value)) else value


def _settings(study: Study) -> dict[str, str]:
    """Hash each key that a point's numbers depend on. More points, or other figures, are fine."""
    free = {*PRESENTATION, "sweep", "seeds"}
    return {key: digest(_plain(x)) for key, x in study.tree.items() if key not in free}


def input_files(points: Points) -> dict[Path, list[Path]]:
    """Return each path that the points read, but for their stimuli, with the files that it has."""
    values = [
        points.study.tree,
        *(list(x) for axis in points.study.axes for x in axis.values.values()),
    ]
    paths = {x.absolute for x in leaves(values) if isinstance(x, Text) and x.absolute}
    found = {}
    for path in sorted(paths - {path for own in points.source_paths for path in own}):
        if (path / "run.json").is_file():
            found[path] = [path / "run.json", *sorted(path.glob(f"{WEIGHTS}/*"))]
        elif path.exists():
            found[path] = sorted(x for x in [path, *path.rglob("*")] if x.is_file())
    return found


def _content(files: list[Path]) -> str:
    def each() -> Iterator[str]:
        for path in files:
            with path.open("rb") as file:
                yield hashlib.file_digest(file, "sha256").hexdigest()

    return digest(list(each()))


def _identity(points: Points) -> dict[str, dict[str, str]]:
    words = words_in(points.study.tree)
    sources = zip(points.source_paths, points.sources, strict=True)
    return {
        "setting": _settings(points.study),
        "data": {
            f"{', '.join(map(str, paths)) or 'from Python'}": digest((x.images, x.labels))
            for paths, x in sources
        },
        "file": {
            str(_plain(str(path))): _content(files) for path, files in input_files(points).items()
        },
        "plugin": {x.kind: code_digest(x) for x in registry().classes() if x.kind in words},
        "version of": {"neurosim": version("neurosim-circuits")},
    }


def _change(before: dict[str, Any], now: dict[str, dict[str, str]]) -> str | None:
    for sort, hashes in now.items():
        # A longer sweep may bring more files and plugins, but no more settings.
        old = before.get(sort, {})
        names = hashes.keys() | old.keys() if sort == "setting" else hashes.keys() & old.keys()
        if sort == "data" and old and not names:
            return "the data has changed"
        for name in sorted(names):
            if old.get(name) != hashes.get(name):
                return f'the {sort} "{name}" has changed'
    return None


def _read(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_text(encoding="utf-8")))
    return None


def default_folder(study: Study) -> Path:
    """Return the folder in runs/ where this study was stopped, or else a new one."""
    for folder in takewhile(Path.exists, numbered_paths(study.name)):
        record = _read(folder / UNFINISHED / _RECORD)
        if (
            record
            and record.get("setting") == _settings(study)
            and record.get("keys") == study.swept_keys
        ):
            return folder
    return unused_path(study.name)


def discard_points(staging: Path, overwrite: bool) -> None:
    if PointStore(staging).keys() and not overwrite:
        raise InputError(
            f"{staging.parent} holds another study, which has not finished. Choose a new folder, "
            f"or {REPLACE}."
        )
    for part in (POINTS, WEIGHTS):
        shutil.rmtree(staging / part, ignore_errors=True)


def open_store(points: Points, staging: Path, overwrite: bool) -> tuple[PointStore, dict[str, Any]]:
    """Return a store with the points that are already done, and the record of the study."""
    folder, now = staging.parent, _identity(points)
    finished = study_in(folder)
    record = _read(staging / _RECORD) if PointStore(staging).keys() else None
    if not (record or overwrite) and (folder / "run.json").exists():
        if not finished:
            raise InputError(f"{folder} already holds a run. Choose a new folder, or {REPLACE}.")
        record = finished
    if record:
        extending = bool(finished and finished["token"] == record["token"])
        store = PointStore(staging, folder if extending else None)
        problem = _change(record, now)
        if not problem and store.keys() - {points.key(entry, record["token"]) for entry in points}:
            problem = "it has points that this one lacks"
        if problem and not overwrite:
            raise InputError(
                f"cannot go on with the study in {folder}, because {problem}. Choose a new folder, "
                f"or {REPLACE}."
            )
        record = None if problem or (overwrite and extending) else record
    with writing(folder):
        if not record:
            discard_points(staging, overwrite=True)
            store, record = PointStore(staging), {"token": secrets.token_hex(16)}
        record = {"token": record["token"], "keys": points.study.swept_keys, **now}
        write_json(staging / _RECORD, record)
    return store, record
