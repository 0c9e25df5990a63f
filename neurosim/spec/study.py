"""A study is an experiment's document and the table of points that it asks for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from neurosim.equations.parser import NAME, parse_expression
from neurosim.equations.primitives import calculate
from neurosim.equations.tree import symbols
from neurosim.errors import InputError, Location, suggest
from neurosim.spec.document import Text, Tree, adopt, leaves, read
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
    shortest,
    subtree,
)
from neurosim.spec.parameters import Substitution, reaching
from neurosim.spec.sweep import Axis, Label, read_sweep

# The fold that holds nothing out.
NO_FOLD = "(none)"
_TAKEN = ("condition", "conditions", "seed", "fold")
# What is made of the points, which their own numbers do not depend on.
PRESENTATION = ("title", "description", "figures", "summary", "expect")
# These describe the study as a whole, so a condition or a sweep cannot change them.
_STUDY_WIDE = {"conditions", "sweep", "seeds", "seed", "folds", *PRESENTATION} - {"description"}


@dataclass(frozen=True)
class Variant:
    """The experiment under one condition, and one value of each swept key."""

    condition: str | None
    tree: Tree
    # What the results call the value of each swept key.
    swept: Mapping[str, Label] = field(default_factory=dict)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Add the swept values to any input error in the block."""
        try:
            yield
        except InputError as error:
            values = ", ".join(f"{key} = {label}" for key, label in self.swept.items())
            raise InputError(f"{error.message} The sweep has {values}.", error.where) from None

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
        tree = adopt(self.tree, self.tree.where)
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
    def coordinates(self) -> dict[str, Any]:
        """Its condition, if it has one, its seed and its swept values."""
        condition = {} if self.variant.condition is None else {"condition": self.variant.condition}
        return {**condition, "seed": self.seed, **self.variant.swept}

    def __str__(self) -> str:
        variant = self.variant
        parts = [variant.condition, f"seed {self.seed}" if variant.experiment.seeds else None]
        parts += [None if self.held_out is None else f"fold {self.held_out}"]
        return ", ".join([*filter(None, parts), *(f"{k} = {x}" for k, x in variant.swept.items())])


@dataclass(frozen=True)
class Study:
    name: str
    tree: Tree
    axes: Sequence[Axis] = ()
    # Those that a sweep names, if it does.
    seeds: Sequence[int] = ()
    # Stand in for the conditions, if given.
    own_variants: Sequence[Variant] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "variants"}

    @property
    def is_sweep(self) -> bool:
        return bool(self.axes or self.seeds)

    @property
    def swept_keys(self) -> list[str]:
        return sorted(key for axis in self.axes for key in axis.values)

    def of(self, variants: Sequence[Variant]) -> Study:
        return Study(self.name, self.tree, own_variants=variants)

    @cached_property
    def variants(self) -> list[Variant]:
        """Each condition, at the sweep's first values."""
        first = [0] * len(self.axes)
        return [*self.own_variants] or [
            self.at(name, first) for name in conditions_of(self.tree) or [None]
        ]

    def variant(self, condition: str | None) -> Variant:
        """Return the experiment under a condition, or else under the first."""
        variants = {variant.condition: variant for variant in self.variants}
        if condition and condition not in variants:
            hint = suggest(condition, filter(None, variants))
            raise InputError(f'there is no condition "{condition}".{hint}')
        return variants[condition] if condition else self.variants[0]

    def at(self, condition: str | None, place: Sequence[int], bare: bool = False) -> Variant:
        """Return a condition at a place in the sweep. A `bare` one may lack the presentation."""
        if bare and not self.axes:
            return self.variant(condition)
        tree, swept = Tree(self.tree.where), {}
        for key, value in self.tree.items():
            if key != "sweep" and not (bare and key in PRESENTATION):
                tree.put(key, adopt(value, tree.where), self.tree.places[key])
        chosen = [
            (axis, key, i) for axis, i in zip(self.axes, place, strict=True) for key in axis.values
        ]
        # The model comes first, since other changes may be to its parameters.
        for axis, key, index in sorted(
            chosen, key=lambda change: (change[1] != "model", len(change[1]))
        ):
            override(tree, key, adopt(axis.values[key][index], axis.places[key]), axis.places[key])
        swept = {key: axis.labels[key][index] for axis, key, index in chosen}
        changes = Tree(tree.where) if condition is None else conditions_of(tree)[condition]
        tree.pop("conditions", None)
        for key in sorted(changes, key=lambda key: key != "model"):
            if key.split(".")[0] in _STUDY_WIDE:
                raise InputError(f'a condition cannot change "{key}".', changes.places[key])
            override(tree, key, changes[key], changes.places[key])
        for axis, key, index in chosen:
            # A condition that picks another rule still has that rule's settings swept.
            if (
                any(
                    key.startswith(f"{x}.") and changes[x] is not None
                    for x in changes
                    if x != "model"
                )
                and key not in changes
            ):
                override(tree, key, axis.values[key][index], axis.places[key])
        if "model" not in tree:
            raise InputError('"model" is missing.', tree.where)
        own = subtree(tree, "parameters")
        for name, value in own.items():
            subtree(subtree(tree, "model"), "parameters").put(name, value, own.places[name])
        del tree["parameters"]
        subtree(tree, "model")
        if self.seeds:
            tree |= {"seed": self.seeds[0], "seeds": len(self.seeds)}
            tree.places |= dict.fromkeys(["seed", "seeds"], self.tree.places["sweep"])
        return Variant(condition, tree, swept)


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
    tables = [x.get("parameters") or {} for x in [tree, *models_of(tree)]]
    words = words_in(tree).union(*(words_in(list(x)) for a in axes for x in a.values.values()))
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
    axes = read_sweep(Origin(tree, tree.where) / "sweep") if tree.get("sweep") else []
    seeds: Sequence[Any] = ()
    for axis in axes:
        for key, where in axis.places.items():
            _refuse_overruled(tree, key, where)
            if key == axis.name == "seed":
                if not all(type(seed) is int and seed >= 0 for seed in axis.values[key]):
                    raise InputError("seeds are whole numbers from 0.", where)
                seeds = axis.values[key]
            elif key.split(".")[0] in _STUDY_WIDE - {"conditions"} or axis.name in _TAKEN:
                raise InputError(
                    f'"{axis.name if axis.name in _TAKEN else key}" cannot be swept.', where
                )
    _refuse_lost_values(tree, axes, overrides)
    return Study(name, tree, [axis for axis in axes if axis.name != "seed"], seeds)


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
    sweep: Mapping[str, Any] | None = None,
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
        _refuse_overruled(tree, key, where)
        override(tree, key, adopt(value, where), where)
        # One value takes the place of a sweep over it.
        _stop_sweeping(tree, key)
    for key, values in (sweep or {}).items():
        where = Location(f"--sweep {key}")
        _stop_sweeping(tree, key, but=sweep or ())
        subtree(tree, "sweep").put(key, adopt(values, where), where)
    for key, value in {"seed": seed, "engine": engine}.items():
        if value is not None:
            tree.put(key, adopt(value, Location(f"--{key}")), Location(f"--{key}"))
    _refuse_idle_parameters(tree)
    return _with_sweep(getattr(tree.where.source, "stem", "experiment"), tree, overrides or {})
