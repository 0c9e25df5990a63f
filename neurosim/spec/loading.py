"""Reading a study, and applying what the user sets or sweeps."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from neurosim.equations.parser import NAME
from neurosim.errors import InputError, Location, suggest
from neurosim.spec.document import read
from neurosim.spec.fields import refuse_unknown
from neurosim.spec.limits import Tally
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import TOP_LEVEL, override, set_source, shortest
from neurosim.spec.parts import (
    conditions_of,
    find_file,
    inline_models,
    models_of,
    parameter_tables,
    subtree,
)
from neurosim.spec.study import STUDY_WIDE, Study
from neurosim.spec.sweep import Axis, read_sweep
from neurosim.spec.values import Text, Tree, adopt, checked_text, leaves

# The names of the other leading dimensions.
_TAKEN = ("condition", "conditions", "seed", "fold")


def words_in(tree: Tree | list[Any]) -> set[str]:
    return {word for x in leaves(tree) if isinstance(x, str) for word in re.findall(NAME, x)}


def _refuse_idle_parameters(tree: Tree) -> None:
    """An experiment's parameter that nothing reads is a misspelling of one that matters."""
    if tree.get("parameters"):
        own = subtree(tree, "parameters")
        known = {name for model in models_of(tree) for name in subtree(model, "parameters")}
        for name in own.keys() - known - words_in(tree):
            message = f'nothing uses the parameter "{name}".{suggest(name, known)}'
            raise InputError(message, own.places[name])


def _refuse_overruled(tree: Tree, key: str, where: Location) -> None:
    conditions = conditions_of(tree)
    if conditions and all(key in changes for changes in conditions.values()):
        example = f"conditions.{next(iter(conditions))}.{key}"
        raise InputError(f'every condition sets "{key}" itself; set "{example}".', where)


def _stop_sweeping(tree: Tree, key: str, but: Collection[str] = ()) -> None:
    swept = tree["sweep"] if isinstance(tree.get("sweep"), Tree) else {}
    for name in [name for name in swept if shortest(name) == shortest(key) and name not in but]:
        del swept[name]


def _refuse_lost_values(tree: Tree, axes: Sequence[Axis], overrides: Mapping[str, Any]) -> None:
    """What is set or swept must reach the circuit, or the results would be labelled falsely."""
    tables = parameter_tables(tree)
    words = words_in([tree, *(model for axis in axes for model in axis.models)])
    for key, where in [item for axis in axes for item in axis.places.items()]:
        if any(shortest(key) in table for table in tables) and shortest(key) not in words:
            raise InputError(
                f'nothing reads "{key}". A setting reads it as ${shortest(key)}.', where
            )
        for name, value in overrides.items():
            if shortest(name) == shortest(key):
                raise InputError(f'"{key}" is both set and swept.', where)
            if key == "model" and any(shortest(name) in table for table in tables):
                # The experiment's own parameters hold for every model.
                subtree(tree, "parameters").put(shortest(name), adopt(value, where), where)
            elif name.startswith(f"{key}."):
                raise InputError(
                    f'each value of "{key}" would replace what is set for "{name}". Sweep that '
                    "too, over its one value.",
                    where,
                )


def _with_sweep(name: str, tree: Tree, overrides: Mapping[str, Any]) -> Study:
    axes = read_sweep(Origin(tree, tree.where))
    seeds: Sequence[Any] = ()
    for axis in axes:
        for key, where in axis.places.items():
            _refuse_overruled(tree, key, where)
            if key == axis.name == "seed":
                if not all(type(seed) is int and 0 <= seed < 2**63 for seed in axis.values[key]):
                    raise InputError("seeds are whole numbers from 0 to 2^63.", where)
                seeds = axis.values[key]
            elif key.split(".")[0] in STUDY_WIDE - {"conditions"} or axis.name in _TAKEN:
                raise InputError(
                    f'"{axis.name if axis.name in _TAKEN else key}" cannot be swept.', where
                )
    _refuse_lost_values(tree, axes, overrides)
    return Study(name, tree, [axis for axis in axes if axis.name != "seed"], seeds)


def read_experiment(target: str | Path | Mapping[str, Any], tally: Tally | None = None) -> Tree:
    """Return a copy of a mapping, or what a file or a shipped experiment holds."""
    if isinstance(target, Mapping):
        tree: Tree = adopt(target, Location("the experiment"), tally)
        return tree
    if not isinstance(target, str | Path):
        kind = type(target).__name__
        raise InputError(f"an experiment is a name, a path or a dict, not a {kind}.")
    return read(find_file(Text.at(str(target), Location("")), "experiments"), tally)


def load_study(
    target: str | Path | Mapping[str, Any],
    data: str | Path | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    engine: str | None = None,
    sweep: Mapping[str, Any] | None = None,
) -> Study:
    """Read an experiment, by name or path or from Python, and apply the user's changes to it."""
    tree = read_experiment(target, tally := Tally())
    with Origin(tree, tree.where).blamed():
        if "layers" in tree and "phases" not in tree:
            raise InputError("this is a model. Name it under `model:` in a file with `phases:`.")
        refuse_unknown(tree, TOP_LEVEL)
    inline_models(tree, tally)
    if data is not None:
        set_source(tree, adopt(data, Location("--data")), Location("--data"))
    for key, value in (overrides or {}).items():
        where = Location(f"--set {key}")
        _refuse_overruled(tree, key, where)
        override(tree, key, adopt(value, where, tally), where)
        # One value takes the place of a sweep over it.
        _stop_sweeping(tree, key)
    for key, values in (sweep or {}).items():
        where = Location(f"--sweep {key}")
        _stop_sweeping(tree, key, but=sweep or ())
        # A long array is so many values here, and not one file.
        listed = list(values) if getattr(values, "ndim", 0) else values
        subtree(tree, "sweep").put(checked_text(key, where), adopt(listed, where, tally), where)
    for key, value in {"seed": seed, "engine": engine}.items():
        if value is not None:
            tree.put(key, adopt(value, Location(f"--{key}")), Location(f"--{key}"))
    _refuse_idle_parameters(tree)
    return _with_sweep(getattr(tree.where.source, "stem", "experiment"), tree, overrides or {})
