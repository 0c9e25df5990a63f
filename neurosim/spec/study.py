"""A study is an experiment's document and the table of points that it asks for."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from neurosim.equations.parser import NAME, parse_expression
from neurosim.equations.primitives import calculate
from neurosim.equations.tree import symbols
from neurosim.errors import InputError, Location, suggest
from neurosim.spec.document import Text, Tree, adopt, read
from neurosim.spec.experiment import Experiment
from neurosim.spec.fields import refuse_unknown, validate
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import (
    TOP_LEVEL,
    conditions_of,
    find_file,
    inline_model,
    models_of,
    override,
    set_source,
    subtree,
)
from neurosim.spec.parameters import Substitution, reaching

# The fold that holds nothing out.
NO_FOLD = "(none)"
# These describe the study as a whole, so a condition cannot change them.
_STUDY_WIDE = ("conditions", "seeds", "seed", "folds", "figures", "summary", "expect", "title")


@dataclass(frozen=True)
class Variant:
    """The experiment under one condition."""

    condition: str | None
    tree: Tree

    @cached_property
    def origin(self) -> Origin:
        """The document with each `$name` filled in."""
        parameters = subtree(self.tree["model"], "parameters")
        return Origin(Substitution(parameters).apply(self.tree), self.tree.where)

    @cached_property
    def experiment(self) -> Experiment:
        with reaching(self.origin.value["model"]["parameters"]):
            experiment = validate(Experiment, self.origin)
        parameters = experiment.model.parameters
        for index, requirement in enumerate(experiment.model.require):
            with (self.origin / "model" / "require" / index).blamed():
                expression = parse_expression(requirement)
                if calculate(expression, parameters):
                    continue
            names = [name for name in symbols(expression) if name in parameters]
            values = " and ".join(f"{name} is {parameters[name]:g}" for name in names)
            places = [self.origin / "model" / "parameters" / name for name in names]
            # What was set on the command line is the likelier mistake.
            places.sort(key=lambda place: isinstance(place.where.source, Path))
            raise (places or [self.origin])[0].error(
                f"the model needs {requirement}, but {values}."
            )
        return experiment

    def with_fields(self, changes: Mapping[str, Any]) -> Variant:
        """Return this with some parameters or fields changed."""
        tree = copy.deepcopy(self.tree)
        for key, value in adopt(changes, tree.where).items():
            where = changes.places[key] if isinstance(changes, Tree) else tree.where
            override(tree, key, value, where)
        return replace(self, tree=tree)


@dataclass(frozen=True)
class Point:
    """One run: a pure function of its variant, the stimuli and its seed."""

    variant: Variant
    seed: int
    # The value of the folds' label that this point does not learn from.
    held_out: str | None = None

    @property
    def coordinates(self) -> dict[str, str | int]:
        experiment = self.variant.experiment
        coordinates: dict[str, str | int] = {}
        if self.variant.condition is not None:
            coordinates["condition"] = self.variant.condition
        if experiment.seeds:
            coordinates["seed"] = self.seed
        if experiment.folds:
            coordinates["fold"] = NO_FOLD if self.held_out is None else self.held_out
        return coordinates

    def __str__(self) -> str:
        parts = (v if k == "condition" else f"{k} {v}" for k, v in self.coordinates.items())
        return ", ".join(str(part) for part in parts if part != f"fold {NO_FOLD}")


def table_of_points(folds: Sequence[tuple[Variant, Sequence[str]]]) -> list[Point]:
    """Return conditions × seeds × folds, given the values that each condition holds out."""
    return [
        Point(variant, variant.experiment.seed + index, held_out)
        for variant, values in folds
        for index in range(variant.experiment.seeds or 1)
        for held_out in [None, *values]
    ]


@dataclass(frozen=True)
class Study:
    name: str
    tree: Tree

    @cached_property
    def variants(self) -> list[Variant]:
        conditions = conditions_of(self.tree)
        if not conditions:
            return [self._variant(None, Tree(self.tree.where))]
        return [self._variant(name, changes) for name, changes in conditions.items()]

    def variant(self, condition: str | None) -> Variant:
        """Return the experiment under a condition, or else under the first."""
        variants = {variant.condition: variant for variant in self.variants}
        if condition and condition not in variants:
            hint = suggest(condition, filter(None, variants))
            raise InputError(f'there is no condition "{condition}".{hint}')
        return variants[condition] if condition else self.variants[0]

    def _variant(self, condition: str | None, changes: Tree) -> Variant:
        tree = Tree(self.tree.where)
        for key, value in self.tree.items():
            if key != "conditions":
                tree.put(key, copy.deepcopy(value), self.tree.places[key])
        # The model comes first, since other changes may be to its parameters.
        for key in sorted(changes, key=lambda key: key != "model"):
            if key.split(".")[0] in _STUDY_WIDE:
                raise InputError(f'a condition cannot change "{key}".', changes.places[key])
            override(tree, key, copy.deepcopy(changes[key]), changes.places[key])
        if "model" not in tree:
            raise InputError('"model" is missing.', tree.where)
        own = subtree(tree, "parameters")
        for name, value in own.items():
            subtree(subtree(tree, "model"), "parameters").put(name, value, own.places[name])
        del tree["parameters"]
        subtree(tree, "model")
        return Variant(condition, tree)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.findall(NAME, value)
    elif isinstance(value, Tree | list):
        for item in value.values() if isinstance(value, Tree) else value:
            yield from _words(item)


def _refuse_idle_parameters(tree: Tree) -> None:
    """An experiment's parameter that nothing reads is a misspelling of one that matters."""
    if tree.get("parameters"):
        own = subtree(tree, "parameters")
        known = {name for model in models_of(tree) for name in subtree(model, "parameters")}
        for name in own.keys() - known - set(_words(tree)):
            message = f'nothing uses the parameter "{name}".{suggest(name, known)}'
            raise InputError(message, own.places[name])


def read_experiment(target: str | Path | Mapping[str, Any]) -> Tree:
    """Return a copy of a mapping, or what a file or a shipped experiment holds."""
    if isinstance(target, Mapping):
        tree: Tree = adopt(target, Location("the experiment"))
        return tree
    if not isinstance(target, str | Path):
        kind = type(target).__name__
        raise InputError(f"an experiment is a name, a path or a dict, not a {kind}.")
    return read(find_file(Text.at(str(target), Location("")), "experiments"))


def load_study(
    target: str | Path | Mapping[str, Any],
    data: str | Path | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    engine: str | None = None,
) -> Study:
    """Read an experiment, by name or path or from Python, and apply the user's changes to it."""
    tree = read_experiment(target)
    with Origin(tree, tree.where).blamed():
        if "layers" in tree and "phases" not in tree:
            raise InputError("this is a model. Name it under `model:` in a file with `phases:`.")
        refuse_unknown(tree, TOP_LEVEL)
    for holder in [tree, *conditions_of(tree).values()]:
        inline_model(holder)
    if data is not None:
        set_source(tree, adopt(data, Location("--data")), Location("--data"))
    for key, value in (overrides or {}).items():
        where = Location(f"--set {key}")
        conditions = conditions_of(tree)
        if conditions and all(key in changes for changes in conditions.values()):
            example = f"conditions.{next(iter(conditions))}.{key}"
            raise InputError(f'every condition sets "{key}" itself; set "{example}".', where)
        override(tree, key, adopt(value, where), where)
    for key, value in {"seed": seed, "engine": engine}.items():
        if value is not None:
            tree.put(key, adopt(value, Location(f"--{key}")), Location(f"--{key}"))
    _refuse_idle_parameters(tree)
    return Study(getattr(tree.where.source, "stem", "experiment"), tree)
