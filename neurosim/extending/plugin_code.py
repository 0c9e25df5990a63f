"""A plugin's code: where it comes from, whether it has changed, and where it failed."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace, TracebackType
from typing import Any

import numpy as np

from neurosim.errors import Location
from neurosim.extending.kinds import Plugin
from neurosim.resources.sharing import digest

# The names of modules that are made from users' files start with this.
FILE_MODULES = "neurosim_plugin_file"


def origin_of(plugin: type[Plugin]) -> str:
    """Return the file or the module that a plugin comes from."""
    if plugin.__module__.startswith(FILE_MODULES):
        return str(Location(Path(sys.modules[plugin.__module__].__file__ or "")))
    return plugin.__module__


def import_failure(error: BaseException) -> str:
    frames = [x for x in traceback.extract_tb(error.__traceback__) if x.name == "<module>"]
    line = f", at line {frames[0].lineno} of {Path(frames[0].filename).name}" if frames else ""
    if untyped := re.match(r"A non-annotated attribute was detected: `(\w+) = (.*?)`", str(error)):
        return f'a setting needs its type, as in "{untyped[1]}: float = {untyped[2]}"{line}'
    return f"{type(error).__name__}: {str(error).rstrip('.')}{line}"


def through_plugin(error: BaseException) -> TracebackType | None:
    """Return an error's traceback from where it enters a plugin, if it does."""
    start = error.__traceback__
    while start and not isinstance(start.tb_frame.f_locals.get("self"), Plugin):
        start = start.tb_next
    return start


def authors_traceback(error: BaseException) -> str:
    """Return a traceback that starts in the plugin, if the error came through one."""
    if not (start := through_plugin(error)):
        return "".join(traceback.format_exception(error)).rstrip()
    plugin = start.tb_frame.f_locals["self"]
    lines = [f'The {plugin.category} "{plugin.kind}", from {origin_of(type(plugin))}, failed.\n']
    lines += traceback.format_exception(None, error, start)
    if "frozen_instance" in str(error):
        lines.append("A plugin cannot change itself. A rule holds its state in `keeps`.")
    return "".join(lines).rstrip()


def _names(code: CodeType) -> list[str]:
    inner = [name for x in code.co_consts if isinstance(x, CodeType) for name in _names(x)]
    return [*code.co_names, *inner]


def _content(value: Any, home: str, seen: set[int]) -> Any:
    """Return a value's data and, for a function of the `home` module, its code and all it reads."""
    value = getattr(value, "fget", getattr(value, "__func__", value))
    if isinstance(value, str | bytes | int | float | np.number | None):
        return value
    if isinstance(value, ModuleType) or id(value) in seen:
        return None
    seen.add(id(value))
    parts: list[Any] = []
    if isinstance(value, np.ndarray):
        return value if value.dtype != object else value.shape
    if isinstance(value, CodeType):
        parts = [value.co_code, *value.co_names, *value.co_consts]
    elif isinstance(value, FunctionType) and value.__module__ == home:
        parts = [
            value.__code__,
            value.__defaults__,
            *inspect.getclosurevars(value).nonlocals.values(),
        ]
        parts += [value.__globals__.get(name) for name in _names(value.__code__)]
    elif isinstance(value, dict | list | tuple):
        parts = [*value, *value.values()] if isinstance(value, dict) else [*value]
    elif isinstance(value, type) and value.__module__ == home:
        parts = [*value.__bases__, *(x for name, x in vars(value).items() if name[:2] != "__")]
    elif isinstance(value, SimpleNamespace) or type(value).__module__ == home:
        parts = [type(value), *getattr(value, "__dict__", {}).values()]
    return [_content(part, home, seen) for part in parts]


def code_digest(plugin: type[Plugin]) -> str:
    """Hash what a plugin does: its module's file or, in a script or a notebook, its own code."""
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    if file and plugin.__module__ != "__main__" and "<locals>" not in plugin.__qualname__:
        return digest(Path(file).read_bytes())
    defaults = [(name, repr(field.default)) for name, field in plugin.model_fields.items()]
    return digest((_content(plugin, plugin.__module__, set()), defaults))
