"""Keeping each point as it finishes, so that a study can stop at any moment and go on later."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.resources.memory import LARGE, blocks, mapped
from neurosim.results.files import atomically, writing
from neurosim.results.stacking import Labelled, Plain
from neurosim.results.weights import Learned, save_learned

POINTS, WEIGHTS, SUFFIX = "points", "weights", ".point"


@dataclass(frozen=True)
class PointResult:
    arrays: Mapping[str, Labelled] = field(default_factory=dict)
    # Each has the phase or readout that it is about, which sort of note it is there, and its text.
    notes: Sequence[tuple[str, int, str]] = ()
    failure: str = ""
    learned: Learned | None = None


def _write(path: Path, result: PointResult) -> None:
    """A line of JSON, then the bytes of each array that it describes."""
    bodies: list[Array] = []

    def described(part: Plain) -> list[Any]:
        bodies.append(part.values)
        return [part.dims, part.values.dtype.str, part.values.shape, part.attrs]

    arrays = {
        key: [x.name, described(x.data), {name: described(c) for name, c in x.coords.items()}]
        for key, x in result.arrays.items()
    }
    head = [sum(body.nbytes for body in bodies), arrays, result.notes, result.failure]
    with atomically(path) as file:
        file.write(json.dumps(head, default=lambda x: np.asarray(x).tolist()).encode() + b"\n")
        for body in bodies:
            for block in blocks(body):
                file.write(np.asarray(body[block], body.dtype).tobytes())


def _read(path: Path) -> PointResult | None:
    """Return None unless the file is whole. After a power cut it may not be."""
    try:
        with path.open("rb") as file:
            size, arrays, notes, failure = json.loads(file.readline())
            if (start := file.tell()) + size != path.stat().st_size:
                return None
            content = (
                mapped(file, (size,), np.uint8, start)
                if size > LARGE
                else np.fromfile(file, np.uint8)
            )
    except (FileNotFoundError, ValueError):
        return None

    def part(dims: list[str], dtype: str, shape: list[int], attrs: dict[str, Any]) -> Plain:
        nonlocal content
        length = math.prod(shape) * np.dtype(dtype).itemsize
        own, content = content[:length], content[length:]
        return Plain(tuple(dims), np.ndarray(shape, dtype, own), attrs)

    found = {
        key: Labelled(name, part(*data), {label: part(*x) for label, x in coords.items()})
        for key, (name, data, coords) in arrays.items()
    }
    return PointResult(found, notes, failure)


class PointStore:
    """Keeps points in a folder, or else in memory. It also finds those of an `earlier` run."""

    def __init__(self, folder: Path | None, earlier: Path | None = None) -> None:
        self.folder, self.held = folder, dict[str, PointResult]()
        self.places = [place / POINTS for place in (folder, earlier) if place]

    def keys(self) -> set[str]:
        return {file.stem for place in self.places for file in place.glob(f"*{SUFFIX}")}

    def get(self, key: str) -> PointResult | None:
        found = (_read(place / f"{key}{SUFFIX}") for place in self.places)
        return self.held.get(key) or next(filter(None, found), None)

    def put(self, key: str, result: PointResult, hold: bool = False) -> None:
        if self.folder is None or hold:
            self.held[key] = result
        if self.folder:
            with writing(self.folder.parent):
                if result.learned:
                    save_learned(result.learned, self.folder / WEIGHTS, key)
                if not hold:
                    _write(self.folder / POINTS / f"{key}{SUFFIX}", result)
