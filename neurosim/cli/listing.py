"""What `list` and `describe` show of the things that are installed."""

from __future__ import annotations

import re
from importlib.metadata import distribution
from pathlib import Path

from neurosim.cli.display import console, say, table
from neurosim.errors import InputError, suggest
from neurosim.extending import catalogue
from neurosim.extending.hooks import Shelf, registry
from neurosim.spec.document import one_line, read
from neurosim.spec.limits import Tally
from neurosim.spec.parts import inline_models, parameter_tables

# The key that says what each shelf's files are.
_SHELVES: dict[Shelf, str] = {"experiments": "title", "models": "description"}


def _first_sentence(text: object) -> str:
    return re.split(r"\.\s+(?=[A-Z])", str(text).strip())[0].rstrip(".")


def show_catalogue() -> None:
    def show(title: str, rows: list[tuple[str, str]]) -> None:
        listing = table("", "", title=title)
        listing.columns[0].no_wrap = True
        for name, description in rows:
            listing.add_row(name, description)
        if rows:
            console().print(listing)

    for shelf, key in _SHELVES.items():
        files = registry().shipped(shelf).items()
        rows = [(name, _first_sentence(read(file).get(key, ""))) for name, file in files]
        show(shelf.capitalize(), rows)
    entries = catalogue.entries(lambda _: False)
    built_in = {x.module.split(".")[0] for x in distribution("neurosim-circuits").entry_points}
    for category in dict.fromkeys(entry.category for entry in entries):
        rows = [
            (x.kind, x.summary + f" From {x.origin}." * (x.origin.split(".")[0] not in built_in))
            for x in entries
            if x.category == category
        ]
        show(f"Plugins: {category}", rows)
    say("A plugin with no origin is built in. `neurosim describe NAME` shows what you can set.")
    show_failures()


def show_failures(only_files: bool = False) -> None:
    for name, reason in registry().failures.items():
        if name in registry().added or not only_files:
            say(f"The plugin {name} failed to load: {reason}", "yellow")


def _show_table(header: list[str], rows: list[list[str]]) -> None:
    part = table(*header)
    for row in rows:
        part.add_row(*row)
    if rows:
        console().print(part)


def _show_shipped(name: str, shelf: Shelf, file: Path) -> None:
    inline_models(tree := read(file), Tally())
    say(f"{name} ({shelf.removesuffix('s')})", "bold")
    say("\n".join(str(tree[key]).strip() for key in ("title", "description") if key in tree))
    # The experiment's own values come first, and win.
    values = {k: x for found in parameter_tables(tree)[::-1] for k, x in found.items()}
    rows = [[key, one_line(value)] for key, value in sorted(values.items())]
    _show_table(["Parameter, for --set", "Value"], rows)


def show_described(name: str) -> None:
    entries = catalogue.entries(name.__eq__)
    shipped = {shelf: registry().shipped(shelf) for shelf in _SHELVES}
    names = [*(entry.kind for entry in entries), *(x for files in shipped.values() for x in files)]
    if name not in names:
        show_failures()
        raise InputError(f'there is no plugin, experiment or model "{name}".{suggest(name, names)}')
    for entry in (entry for entry in entries if entry.kind == name):
        say(f"{name} ({entry.category}, from {entry.origin})", "bold")
        say("\n".join(filter(None, [entry.description, entry.formula])))
        _show_table(["Setting", "Default", "Meaning"], entry.settings)
        _show_table(["Gives", "Form", "Meaning"], entry.outputs)
    for shelf, files in shipped.items():
        if name in files:
            _show_shipped(name, shelf, files[name])
