"""The parts of a document: its conditions, its parameters, and the models that it names."""

from __future__ import annotations

from pathlib import Path

from neurosim.errors import InputError, suggest
from neurosim.extending.hooks import Shelf, registry
from neurosim.spec.document import read
from neurosim.spec.limits import Tally
from neurosim.spec.values import Text, Tree


def subtree(parent: Tree, key: str) -> Tree:
    """Return the mapping under a key, adding an empty one if there is none."""
    if parent.get(key) is None:
        parent.put(key, Tree(parent.where), parent.places.get(key, parent.where))
    child = parent[key]
    if not isinstance(child, Tree):
        raise InputError(f'"{key}" must be a mapping of keys to values.', parent.places[key])
    return child


def conditions_of(tree: Tree) -> dict[str, Tree]:
    conditions = subtree(tree, "conditions") if tree.get("conditions") else Tree(tree.where)
    return {name: subtree(conditions, name) for name in conditions}


def models_of(tree: Tree) -> list[Tree]:
    holders = [tree, *conditions_of(tree).values()]
    return [holder["model"] for holder in holders if isinstance(holder.get("model"), Tree)]


def parameter_tables(tree: Tree) -> list[Tree]:
    tables = [holder.get("parameters") for holder in [tree, *models_of(tree)]]
    return [table for table in tables if isinstance(table, Tree)]


def find_file(name: Text, shelf: Shelf) -> Path:
    """Return the YAML file with this path or, failing that, the shipped one with this name."""
    try:
        path = name.as_path()
        if path.is_file():
            return path
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot open {name:.200}: {error}") from None
    shipped = registry().shipped(shelf)
    if name in shipped:
        # It is saved by that name, even if a folder here has it too.
        name.absolute = None
        return shipped[name]
    nearby = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml") if name]
    hint = suggest(name, [*shipped, *nearby])
    raise InputError(f'"{name}" is neither a file nor one of the shipped {shelf}.{hint}')


def inline_model(holder: Tree, tally: Tally | None = None) -> None:
    """Replace a model's name or path with the model."""
    name = holder.get("model")
    if isinstance(name, Text):
        try:
            model = read(find_file(name, "models"), tally)
        except InputError as error:
            raise InputError(error.message, error.where or name.where) from None
        holder["model"] = model["model"] if list(model) == ["model"] else model


def inline_models(tree: Tree, tally: Tally) -> None:
    for holder in [tree, *conditions_of(tree).values()]:
        inline_model(holder, tally)
