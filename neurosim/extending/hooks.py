"""Finding plugins, and the models and experiments that packages ship, through pluggy."""

from __future__ import annotations

import linecache
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import entry_points
from inspect import isfunction
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Literal, TypeVar, cast

import pluggy

from neurosim.errors import InputError, suggest
from neurosim.extending.kinds import CATEGORIES, Plugin
from neurosim.extending.plugin_code import FILE_MODULES, import_failure, origin_of
from neurosim.resources.sharing import digest

hookspec = pluggy.HookspecMarker("neurosim")
hookimpl = pluggy.HookimplMarker("neurosim")

P = TypeVar("P", bound=Plugin)
PluginsArgument = str | Path | type[Plugin] | Iterable[str | Path | type[Plugin]] | None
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


def _providing(plugins: list[type[Plugin]]) -> object:
    return SimpleNamespace(neurosim_kinds=hookimpl(lambda: plugins))


def _provider(module: Any) -> object:
    """A module without hooks gives the plugin classes that it defines."""
    if isinstance(module, type):
        return _providing([module])
    if not isinstance(module, ModuleType) or any(
        hasattr(value, "neurosim_impl") for value in vars(module).values() if isfunction(value)
    ):
        return module
    own = [x for name, x in vars(module).items() if isinstance(x, type) and name[0] != "_"]
    own = [x for x in own if issubclass(x, CATEGORIES) and x.__module__.startswith(module.__name__)]
    if not own:
        raise InputError("it defines no subclass of a kind of plugin, such as neurosim.Rule")
    return _providing(own)


class Registry:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("neurosim")
        self.manager.add_hookspecs(Hooks)
        self.failures: dict[str, str] = {}
        # What came from no installed package, by name: a file's source, or a class.
        self.added: dict[str, bytes | type[Plugin]] = {}
        self._classes: list[type[Plugin]] | None = None

    def load_installed(self) -> None:
        # One at a time: pluggy's own loader stops at a broken package and skips a repeated name.
        for entry in entry_points(group="neurosim"):
            try:
                self.add(_provider(entry.load()), f"{entry.name} ({entry.value})")
            except (Exception, SystemExit) as error:
                self.failures[f"{entry.name} ({entry.value})"] = import_failure(error)
        self.added.clear()

    def load_file(self, path: Path) -> None:
        """Run a file as it is now, with no cached bytecode, and take the plugins that it has."""
        try:
            source = (path := path.expanduser().resolve()).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the plugin file {path}: {error.strerror}.") from None
        name = f"{FILE_MODULES}_{digest(str(path))[:12]}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__, self.added[str(path)] = str(path), source
        self.remove(str(path))
        linecache.checkcache(str(path))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            self.add(_provider(module), str(path))
        except (Exception, SystemExit) as error:
            self.failures[str(path)] = import_failure(error)

    def file_failures(self) -> list[str]:
        failed = [name for name in self.failures if name in self.added]
        return [f"The plugin {name} failed to load: {self.failures[name]}." for name in failed]

    def remove(self, name: str) -> None:
        self.manager.unregister(name=name)
        self.failures.pop(name, None)
        self._classes = None

    def add(self, provider: object, name: str) -> None:
        self.remove(name)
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
            self.remove(name)
            raise

    def classes(self) -> list[type[Plugin]]:
        if self._classes is None:
            batches = self.manager.hook.neurosim_kinds()
            self._classes = list(dict.fromkeys(plugin for batch in batches for plugin in batch))
        return self._classes

    def kinds(self, base: type[P]) -> list[type[P]]:
        found = [plugin for plugin in self.classes() if issubclass(plugin, base)]
        return sorted(found, key=lambda plugin: plugin.kind)

    def find(self, base: type[P], kind: str, others: Iterable[str] = ()) -> type[P]:
        """Return the plugin of a kind. `others` are more names to suggest if there is none."""
        found = [x for x in self.classes() if x.kind == kind and issubclass(x, base)]
        if len(found) > 1:
            owners = " and ".join(f"{x.__qualname__} from {origin_of(x)}" for x in found)
            raise InputError(f'two plugins are the {base.category} "{kind}": {owners}.')
        if not found:
            hint = suggest(kind, [*others, *(plugin.kind for plugin in self.kinds(base))])
            if "Did you" not in hint and not self.failures:
                hint += " A plugin in a file of your own loads with --plugin FILE."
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


_registries: list[Registry] = []
_loading = threading.RLock()


def registry() -> Registry:
    with _loading:
        if not _registries:
            # Before it is filled, since a package may call `register` as it is imported.
            _registries.append(Registry())
            _registries[0].load_installed()
    return _registries[0]


def _class_name(plugin: type[Plugin]) -> str:
    return f"{plugin.__module__}.{plugin.__qualname__}"


def register(plugin: type[P]) -> type[P]:
    """Make a class from a script or a notebook usable in YAML. It can decorate the class."""
    # A file's classes are all taken once it has run.
    if not (name := _class_name(plugin)).startswith(FILE_MODULES):
        registry().add(_providing([plugin]), name)
        registry().added[name] = plugin
    return plugin


@contextmanager
def using(plugins: PluginsArgument) -> Iterator[None]:
    """Have the plugins in some files, or some classes, for the length of a block."""
    known = registry()

    def drop(name: str) -> None:
        known.remove(name)
        known.added.pop(name, None)

    with ExitStack() as held:
        for plugin in [plugins] if isinstance(plugins, str | Path | type) else plugins or ():
            before = set(known.added)
            if isinstance(plugin, type):
                register(plugin)
            else:
                known.load_file(Path(plugin))
            for name in known.added.keys() - before:
                held.callback(drop, name)
        yield


def added_plugins() -> tuple[dict[str, bytes], list[type[Plugin]]]:
    """Return what another process would lack: each plugin file's source, and loose classes."""
    added = registry().added
    files = {name: source for name, source in added.items() if isinstance(source, bytes)}
    return files, [plugin for plugin in added.values() if isinstance(plugin, type)]
