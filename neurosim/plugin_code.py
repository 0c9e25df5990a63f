"""A plugin's code: where it comes from, whether it has changed, and where it failed."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path
from types import CodeType
from typing import Any

from neurosim.errors import Location
from neurosim.kinds import CATEGORIES, Plugin
from neurosim.sharing import digest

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
    return f"{type(error).__name__}: {str(error).rstrip('.')}{line}"


def authors_traceback(error: BaseException) -> str:
    """Return a traceback that starts in the plugin, if the error came through one."""
    start = error.__traceback__
    while start:
        if isinstance(plugin := start.tb_frame.f_locals.get("self"), Plugin):
            head = f'The {plugin.category} "{plugin.kind}", from {origin_of(type(plugin))}, failed.'
            return "".join([f"{head}\n", *traceback.format_exception(None, error, start)]).rstrip()
        start = start.tb_next
    return "".join(traceback.format_exception(error)).rstrip()


def _content(value: Any) -> Any:
    value = getattr(getattr(value, "fget", value), "__code__", value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(x) for x in value.co_consts]
    return value if isinstance(value, str | int | float | dict | tuple) else None


def code_digest(plugin: type[Plugin]) -> str:
    """Hash what a plugin does: its module's file or, in a script or a notebook, its own code."""
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    if file and plugin.__module__ != "__main__" and "<locals>" not in plugin.__qualname__:
        return digest(Path(file).read_bytes())
    bases = [base for base in plugin.__mro__ if issubclass(base, CATEGORIES)]
    own = [(n, _content(x)) for base in bases for n, x in vars(base).items() if n[:2] != "__"]
    return digest((own, [(name, repr(x.default)) for name, x in plugin.model_fields.items()]))
