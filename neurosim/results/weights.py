"""What a point has learned, as files in a run folder, for another experiment to start from."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.circuit.operations import Memory
from neurosim.circuit.operators import Convolution, Dense, LowRank, OneToOne, Operator, Sparse
from neurosim.errors import InputError, suggest
from neurosim.resources.sharing import digest, shared
from neurosim.results.files import atomically, write_json

_FORMS = {form.__name__: form for form in (Convolution, Dense, LowRank, OneToOne, Sparse)}


@dataclass(frozen=True)
class Learned:
    # The point's condition, its seed and its swept values.
    at: Mapping[str, Any]
    # The seed of its first weights, its per-unit draws and its split of the data.
    seed: int
    memory: Memory
    # Each calibrated parameter's value before and after, and each phase's epochs so far.
    parameters: Mapping[str, tuple[float, float]]
    epochs: Mapping[str, int]


def save_learned(learned: Learned, folder: Path, key: str) -> None:
    """Arrays are named by their content, so points that learn the same thing share one file."""

    def described(value: Any) -> Any:
        if isinstance(value, Operator):
            value = value if type(value) in _FORMS.values() else Dense(value.matrix())
            parts = {field.name: described(getattr(value, field.name)) for field in fields(value)}
            return {"form": type(value).__name__, "parts": parts}
        if isinstance(value, Mapping):
            return {"parts": {name: described(part) for name, part in value.items()}}
        if not isinstance(value, np.ndarray):
            return {"value": np.asarray(value).tolist()}
        if not (path := folder / f"{digest(value)[:32]}.npy").exists():
            with atomically(path) as file:
                np.save(file, value, allow_pickle=False)
        return {"file": path.name}

    memory = {name: described(value) for name, value in learned.memory.items()}
    write_json(folder / f"{key}.json", vars(replace(learned, memory=memory)))


def _restored(folder: Path, entry: Mapping[str, Any]) -> Any:
    if "file" in entry:
        return np.load(folder / Path(entry["file"]).name, allow_pickle=False)
    if "value" in entry:
        return tuple(entry["value"]) if isinstance(entry["value"], list) else entry["value"]
    parts = {name: _restored(folder, part) for name, part in entry["parts"].items()}
    return _FORMS[entry["form"]](**parts) if "form" in entry else parts


def _index(run: Path) -> list[Learned]:
    if not (run / "run.json").is_file():
        raise InputError(f"{run} is not a finished run: it has no run.json.")
    files = sorted((run / "weights").glob("?" * 32 + ".json"))
    if not files:
        raise InputError(
            f'the run in {run} saved no weights: it learned nothing, or had "save_weights: false".'
        )
    return [Learned(**json.loads(file.read_text(encoding="utf-8"))) for file in files]


def _pick(saved: list[Learned], wanted: Mapping[str, Any], own: Mapping[str, Any]) -> Learned:
    """`wanted` must match. Where that leaves a choice, the new point's `own` coordinates decide."""
    for name in wanted.keys() - saved[0].at.keys():
        raise InputError(f'the saved run has no "{name}".{suggest(name, saved[0].at)}')
    for name in saved[0].at:
        known = list(dict.fromkeys(str(point.at[name]) for point in saved))
        if name in wanted or len(known) > 1:
            value = {**own, **wanted}.get(name)
            if not (
                saved := [x for x in saved if x.at[name] == value or str(x.at[name]) == str(value)]
            ):
                which = "several values" if value is None else f'no "{value}" among its values'
                raise InputError(
                    f'the saved run has {which} of "{name}". Pick one with "at".'
                    f"{suggest(str(value or ''), known)}"
                )
    return saved[0]


def _damaged(run: Path, error: Exception) -> InputError:
    return (
        error
        if isinstance(error, InputError)
        else InputError(f"the weights in {run} are damaged: {error}")
    )


def saved_points(run: Path) -> list[Learned]:
    """Return the points of a run that have learned something. Their arrays are not read yet."""
    try:
        return shared(_index, run)
    except (OSError, ValueError, TypeError) as error:
        raise _damaged(run, error) from None


def load_learned(run: Path, wanted: Mapping[str, Any], own: Mapping[str, Any]) -> Learned:
    point = _pick(saved_points(run), wanted, own)
    try:
        memory = {name: shared(_restored, run / "weights", x) for name, x in point.memory.items()}
    except (OSError, ValueError, TypeError, KeyError, EOFError) as error:
        raise _damaged(run, error) from None
    return replace(point, memory=memory)


def load_weights(run: str | Path, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return what a run learned, by name: `feed.weights` in its own form, and rules' variables.

    `at` picks the condition, the seed and any swept values, where the run has several.
    """
    memory = load_learned(Path(run).expanduser(), at or {}, {}).memory
    return {name.replace("#", "") + "eights" * name.endswith(".w"): x for name, x in memory.items()}
