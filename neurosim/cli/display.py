"""What the command line shows. Users' text is never read as markup."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from neurosim.errors import InputError, suggest
from neurosim.hooks import Shelf, registry
from neurosim.kinds import CATEGORIES, Readout
from neurosim.results.collection import Results
from neurosim.results.tables import format_number, least_mean_most
from neurosim.running.comparison import Comparison
from neurosim.running.study import StudyProgress
from neurosim.spec.document import read


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str, style: str = "") -> None:
    console().print(text, style=style, soft_wrap=True)


def table(*columns: str, title: str | None = None) -> Table:
    made = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for column in columns:
        made.add_column(column, overflow="fold")
    made.show_header = any(columns)
    return made


def working(what: str) -> AbstractContextManager[object]:
    return console(stderr=True).status(what)


@contextmanager
def progress_bars() -> Iterator[StudyProgress]:
    screen = console(stderr=True)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bars:
        points, stage = bars.add_task("", visible=False), bars.add_task("", total=1)
        last = ""

        def update(done: int, total: int, doing: str, share: float) -> None:
            nonlocal last
            if doing != last:
                last = doing
                bars.reset(stage)
            label = f"{done} of {total} points done"
            bars.update(points, description=label, completed=done, total=total, visible=total > 1)
            bars.update(stage, description=doing, completed=min(share, 0.999))

        yield update


def show_results(results: Results) -> None:
    if results.headlines:
        numbers = table("Result", "Value", "")
        numbers.columns[0].no_wrap = numbers.columns[1].no_wrap = True
        numbers.columns[1].justify = "right"
        for headline in results.headlines:
            spread = "" if headline.spread is None else f" ± {format_number(headline.spread, 2)}"
            paper = f" (paper: {headline.paper})" if headline.paper else ""
            numbers.add_row(
                headline.name, format_number(headline.value) + spread, headline.label + paper
            )
        console().print(numbers)
    elif recorded := {name: a for name, a in results.items() if not name.startswith("parameters/")}:
        arrays = table("Recording", "Shape", "Least", "Mean", "Most")
        for name, array in recorded.items():
            shape = ", ".join(f"{dimension}: {size}" for dimension, size in array.sizes.items())
            arrays.add_row(name, shape, *map(format_number, least_mean_most(array.values)))
        console().print(arrays)
    for claim in results.claims:
        verdict = Text("holds", "blue") if claim.holds else Text("FAILS", "bold red")
        console().print(verdict + Text(f"  {claim.that}", "default not bold"), soft_wrap=True)
    for note in results.notes:
        say(note, "yellow")


def show_comparison(found: Comparison) -> None:
    differences = table("Recording", "Largest difference", "Largest size")
    for name, difference in found.differences.items():
        differences.add_row(name, f"{difference:.1e}", format_number(found.sizes[name]))
    console().print(differences)
    times = " and ".join(
        f"{seconds:.2f} s on {engine}" for engine, seconds in found.seconds.items()
    )
    say(f"It took {times}, with any compilation.")
    if not found.disagreements:
        say("The engines agree.", "blue")
    elif found.noisy:
        say("The circuit has noise, which each engine draws for itself, so they differ.", "yellow")
    else:
        say(f"The engines DIFFER in {', '.join(found.disagreements)}.", "bold red")


def show_catalogue() -> None:
    def show(title: str, rows: dict[str, str]) -> None:
        listing = table("", "", title=title)
        listing.columns[0].no_wrap = True
        for name, description in rows.items():
            listing.add_row(name, description)
        if rows:
            console().print(listing)

    shelves: dict[Shelf, str] = {"experiments": "title", "models": "description"}
    for shelf, key in shelves.items():
        files = registry().shipped(shelf).items()
        show(
            shelf.capitalize(),
            {n: str(read(f).get(key, "")).split(". ")[0].strip() for n, f in files},
        )
    for base in CATEGORIES:
        kinds = registry().kinds(base)
        show(
            f"Plugins: {base.category}",
            {
                plugin.kind: inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]
                for plugin in kinds
            },
        )
    for name, reason in registry().failures.items():
        say(f"The plugin {name} failed to load: {reason}", "yellow")


def show_plugin(kind: str) -> None:
    plugins = registry().classes()
    if not (found := [plugin for plugin in plugins if plugin.kind == kind]):
        raise InputError(f'there is no plugin "{kind}".{suggest(kind, [p.kind for p in plugins])}')
    for plugin in found:
        say(f"{kind} ({plugin.category}, from {plugin.__module__})", "bold")
        say(inspect.cleandoc(plugin.__doc__ or ""))
        if formula := getattr(plugin, "equations", None) or getattr(plugin, "formula", None):
            say(inspect.cleandoc(formula))
        settings = table("Setting", "Default", "Meaning")
        for name, field in plugin.model_fields.items():
            default = "required"
            if not field.is_required():
                default = json.dumps(field.get_default(call_default_factory=True), default=str)
            settings.add_row(
                field.alias or name, default, " ".join((field.description or "").split())
            )
        outputs = table("Gives", "Form", "Meaning")
        if issubclass(plugin, Readout):
            for form, labels in (("number", plugin.numbers), ("array", plugin.arrays)):
                for name, label in labels.items():
                    outputs.add_row(name, form, label)
        console().print(*(part for part in (settings, outputs) if part.rows))
