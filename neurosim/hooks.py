"""Finding plugins, and the models and experiments that packages ship, through pluggy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, TypeVar, cast

import pluggy

from neurosim.errors import InputError, suggest
from neurosim.kinds import CATEGORIES, Plugin

hookspec = pluggy.HookspecMarker("neurosim")
hookimpl = pluggy.HookimplMarker("neurosim")

P = TypeVar("P", bound=Plugin)
Shelf = Literal["models", "experiments"]


class Hooks:
    """What a package may implement, in a module named under the entry-point group `neurosim`."""

    @hookspec
    def neurosim_kinds(self) -> Iterable[type[Plugin]]:
        """Return plugin classes, of any kind."""
        return ()

    @hookspec
    def neurosim_models(self) -> Path | None:
        """Return a folder of models, which experiments can then name without the `.yaml`."""

    @hookspec
    def neurosim_experiments(self) -> Path | None:
        """Return a folder of experiments, which users can then run by name."""


def _full_name(plugin: type[Plugin]) -> str:
    return f"{plugin.__module__}.{plugin.__qualname__}"


class Registry:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("neurosim")
        self.manager.add_hookspecs(Hooks)
        self.failures: dict[str, str] = {}

    def load_installed(self) -> None:
        # One at a time: pluggy's own loader stops at a broken package and skips a repeated name.
        for entry in entry_points(group="neurosim"):
            try:
                self.add(entry.load(), f"{entry.name} ({entry.value})")
            except Exception as error:
                self.failures[f"{entry.name} ({entry.value})"] = f"{type(error).__name__}: {error}"

    def add(self, provider: object, name: str) -> None:
        self.manager.unregister(name=name)
        try:
            self.manager.register(provider, name)
            self.manager.check_pending()
            for plugin in self.classes():
                if not (isinstance(plugin, type) and issubclass(plugin, CATEGORIES)):
                    raise InputError(f"{plugin!r} is not a subclass of a kind of plugin.")
                labels = (getattr(plugin, name, {}) for name in ("numbers", "arrays"))
                if not all(isinstance(table, Mapping) for table in labels):
                    raise InputError(
                        f"{plugin.__name__}: numbers and arrays must map names to labels."
                    )
        except Exception:
            self.manager.unregister(name=name)
            raise

    def classes(self) -> list[type[Plugin]]:
        found = [plugin for batch in self.manager.hook.neurosim_kinds() for plugin in batch]
        return list(dict.fromkeys(found))

    def kinds(self, base: type[P]) -> list[type[P]]:
        found = [plugin for plugin in self.classes() if issubclass(plugin, base)]
        return sorted(found, key=lambda plugin: plugin.kind)

    def find(self, base: type[P], kind: str, others: Iterable[str] = ()) -> type[P]:
        """Return the plugin of a kind. `others` are more names to suggest if there is none."""
        known = self.kinds(base)
        found = [plugin for plugin in known if plugin.kind == kind]
        if len(found) > 1:
            owners = " and ".join(map(_full_name, found))
            raise InputError(f'two plugins are the {base.category} "{kind}": {owners}.')
        if not found:
            hint = suggest(kind, [*others, *(plugin.kind for plugin in known)])
            for name, reason in self.failures.items():
                hint += f" The plugin {name} failed to load: {reason}."
            raise InputError(f'"{kind}" is not a kind of {base.category}.{hint}')
        return found[0]

    def shipped(self, shelf: Shelf) -> dict[str, Path]:
        folders = cast(list[Path], getattr(self.manager.hook, f"neurosim_{shelf}")())
        files: dict[str, Path] = {}
        for file in sorted(file for folder in folders for file in folder.glob("*.yaml")):
            if files.setdefault(file.stem, file) != file:
                raise InputError(
                    f'two {shelf} are called "{file.stem}": {files[file.stem]}, {file}.'
                )
        return files


@cache
def registry() -> Registry:
    installed = Registry()
    installed.load_installed()
    return installed


def register(plugin: type[P]) -> type[P]:
    """Make a class from a script or a notebook usable in YAML. It can decorate the class."""
    provider = SimpleNamespace(neurosim_kinds=hookimpl(lambda: [plugin]))
    registry().add(provider, _full_name(plugin))
    return plugin
