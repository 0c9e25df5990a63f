"""Changing a document by a parameter's name or a field's dotted path."""

from __future__ import annotations

import os
from typing import Any

from neurosim.errors import InputError, Location, suggest
from neurosim.extending.hooks import registry
from neurosim.extending.kinds import Source
from neurosim.spec.data import Data
from neurosim.spec.experiment import Experiment
from neurosim.spec.limits import MAX_DEPTH, Tally
from neurosim.spec.origin import NAMED
from neurosim.spec.parts import (
    inline_model,
    inline_models,
    models_of,
    parameter_tables,
    subtree,
)
from neurosim.spec.values import Text, Tree, adopt, checked_text

TOP_LEVEL = [*Experiment.setting_names(), "parameters", "conditions", "sweep"]
_ALTERNATIVES = {"steps": "duration", "duration": "steps"}


def set_source(tree: Tree, source: Any, where: Location) -> None:
    """Read other stimuli, by path or by kind, or none, and prepare them as before."""
    if not isinstance(tree.get("data"), Tree):
        tree.put("data", Tree(where), where)
    data = tree["data"]
    is_kind = False
    if isinstance(source, Text) and not os.path.lexists(source):
        kinds = [plugin.kind for plugin in registry().kinds(Source)]
        is_kind = source in kinds
        if not is_kind and source.isalpha() and "Did you" in (hint := suggest(source, kinds)):
            raise InputError(f'"{source}" is neither a path nor a source.{hint}', where)
    key = "kind" if is_kind else "path"
    if source is None or key not in data or (is_kind and data["kind"] != source):
        for setting in [k for k in data if k == "kind" or k not in Data.setting_names()]:
            del data[setting]
    data.pop(key, None)
    if source is not None:
        data.put(key, source, where)


def _set_path(root: Tree, steps: list[str], value: Any, where: Location) -> None:
    parent, parent_key = root, ""
    for index, step in enumerate(steps):
        last = index == len(steps) - 1
        named = parent_key in NAMED and index == 1
        if named and step not in parent and not (last and isinstance(value, Tree)):
            hint = suggest(step, parent)
            raise InputError(f'there is no {NAMED[parent_key]} "{step}".{hint}', where)
        if named and parent_key == "conditions" and not last:
            # A condition's own keys are dotted paths.
            condition = subtree(parent, step)
            condition.put(".".join(steps[2:]), value, where)
            inline_model(condition)
            return
        if not last:
            if parent.get(step) is None:
                parent.put(step, Tree(where), where)
            # `weights: zeros` is short for `weights: {kind: zeros}`.
            if (
                isinstance(parent[step], Text)
                and step in ("rule", "weights")
                and "$" not in parent[step]
            ):
                parent[step] = adopt({"kind": parent[step]}, parent.places[step])
            if not isinstance(parent[step], Tree):
                whole = ".".join(steps[: index + 1])
                raise InputError(f'"{whole}" is not a mapping; set it as a whole.', where)
            parent, parent_key = parent[step], step
        elif value is None and step in parent:
            del parent[step]
        else:
            if steps[0] == "phases" and index == 2:
                parent.pop(_ALTERNATIVES.get(step, ""), None)
            parent.put(step, adopt(value, where), where)


def shortest(key: str) -> str:
    """Spell a parameter by its name alone."""
    return key.removeprefix("model.parameters.").removeprefix("parameters.")


def override(tree: Tree, key: str, value: Any, where: Location) -> None:
    """Set a parameter or a field, in the experiment and in each model that has it."""
    name = shortest(key)
    tables = parameter_tables(tree)
    steps = checked_text(key, where).split(".")
    if len(steps) > MAX_DEPTH:
        raise InputError(f"the path is more than {MAX_DEPTH} deep.", where)
    if holders := [table for table in tables if name in table]:
        for table in holders:
            table.put(name, value, where)
    elif name != key or steps[0] not in TOP_LEVEL:
        hint = suggest(name.split(".")[0], [*(n for table in tables for n in table), *TOP_LEVEL])
        if steps[0] in ("layers", "connections"):
            hint = f' Did you mean "model.{key}"?'
        raise InputError(f'"{name}" is not a parameter or the path of a field.{hint}', where)
    elif key in ("data.path", "data.kind") or (key == "data" and isinstance(value, Text)):
        set_source(tree, value, where)
    elif steps[0] == "model" and len(steps) > 1:
        faults = []
        for model in models_of(tree):
            try:
                _set_path(model, steps[1:], value, where)
            except InputError as error:
                faults.append(error)
        if faults and len(faults) == len(models_of(tree)):
            raise faults[0]
    else:
        _set_path(tree, steps, value, where)
        if steps[0] in ("model", "conditions"):
            inline_models(tree, Tally())
