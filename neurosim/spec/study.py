"""A study is an experiment's document and the table of points that it asks for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from neurosim.equations.parser import parse_expression
from neurosim.equations.primitives import calculate
from neurosim.equations.tree import symbols
from neurosim.errors import InputError, suggest
from neurosim.spec.experiment import Experiment
from neurosim.spec.fields import validate
from neurosim.spec.origin import Origin
from neurosim.spec.overrides import override
from neurosim.spec.parameters import Substitution, reaching
from neurosim.spec.parts import conditions_of, subtree
from neurosim.spec.ranges import refuse_long_ranges
from neurosim.spec.sweep import Axis, Label
from neurosim.spec.values import Tree, adopt

# The fold that holds nothing out.
NO_FOLD = "(none)"
# What is made of the points, which their own numbers do not depend on.
PRESENTATION = ("title", "description", "figures", "summary", "expect")
# These describe the study as a whole, so a condition or a sweep cannot change them.
STUDY_WIDE = {"conditions", "sweep", "seeds", "seed", "folds", *PRESENTATION} - {"description"}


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
        return Origin(Substitution(parameters).apply(self.tree, self.tree.where), self.tree.where)

    @cached_property
    def experiment(self) -> Experiment:
        refuse_long_ranges(self.origin)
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

    @cached_property
    def _swept_conditions(self) -> list[str]:
        """Those that a swept key may reach into."""
        named = {key.split(".")[1] for key in self.swept_keys if key.startswith("conditions.")}
        own = conditions_of(self.tree).items() if self.axes else ()
        return [name for name, changes in own if name in named or "model" in changes]

    def _conditions_with(self, condition: str) -> Tree:
        """To copy all conditions for each one would take time by the square of their number."""
        every, some = self.tree["conditions"], Tree(self.tree["conditions"].where)
        for name in [condition, *self._swept_conditions]:
            some.put(name, every[name], every.places[name])
        return some

    def at(self, condition: str | None, place: Sequence[int], bare: bool = False) -> Variant:
        """Return a condition at a place in the sweep. A `bare` one may lack the presentation."""
        if bare and not self.axes:
            return self.variant(condition)
        tree, swept = Tree(self.tree.where), {}
        for key, value in self.tree.items():
            if key == "conditions" and condition is not None:
                value = self._conditions_with(condition)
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
        if condition is not None and condition not in conditions_of(tree):
            raise InputError("a sweep cannot remove a condition.", self.tree.places["sweep"])
        changes = Tree(tree.where) if condition is None else conditions_of(tree)[condition]
        tree.pop("conditions", None)
        for key in sorted(changes, key=lambda key: key != "model"):
            if key.split(".")[0] in STUDY_WIDE:
                raise InputError(f'a condition cannot change "{key}".', changes.places[key])
            override(tree, key, changes[key], changes.places[key])
        for axis, key, index in chosen:
            # A condition that picks another rule still has that rule's settings swept.
            replaced = [x for x in changes if x != "model" and changes[x] is not None]
            if key not in changes and key.startswith(tuple(f"{x}." for x in replaced)):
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
