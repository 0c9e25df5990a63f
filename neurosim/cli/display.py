"""What the command line shows. Users' text is never read as markup."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from neurosim.errors import InputError, printable
from neurosim.resources.memory import describe_bytes
from neurosim.resources.profiling import Profile
from neurosim.results.claiming import UNFINISHED
from neurosim.results.collection import FAILURES, Results
from neurosim.results.points import PointStore
from neurosim.results.tables import format_number, least_mean_most
from neurosim.studies.comparison import Comparison
from neurosim.studies.running import StudyProgress


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def console(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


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
            bars.update(stage, description=printable(doing), completed=min(share, 0.999))

        yield update


@contextmanager
def telling_how_to_go_on(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException:
        if count := len(PointStore(folder / UNFINISHED).keys()):
            kept = f"{count:,} finished points are kept in {folder}. The same command goes on."
            console(stderr=True).print(kept, soft_wrap=True)
        raise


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
    elif recorded := {
        name: a
        for name, a in results.items()
        if not name.startswith("parameters/") and name != FAILURES
    }:
        arrays = table("Recording", "Shape", "Least", "Mean", "Most")
        for name, array in recorded.items():
            shape = ", ".join(f"{dimension}: {size}" for dimension, size in array.sizes.items())
            arrays.add_row(name, shape, *map(format_number, least_mean_most(array.values)))
        console().print(arrays)
    for claim in results.claims:
        verdict = Text("holds", "blue") if claim.holds else Text("FAILS", "bold red")
        console().print(verdict + Text(f"  {claim.that}", "default not bold"), soft_wrap=True)
        if claim.says:
            say(f"       {claim.says.strip()}", "dim")
    for note in results.notes:
        say(note, "yellow")


def show_profile(profile: Profile) -> None:
    total = sum(cost.seconds for cost in profile.costs.values())
    costs = table("Stage", "Times", "Seconds", "Share", "Rise in peak memory")
    for column in costs.columns[1:]:
        column.justify = "right"
    for name, cost in sorted(profile.costs.items(), key=lambda item: -item[1].seconds)[:20]:
        share, rise = f"{cost.seconds / total:.0%}", describe_bytes(cost.bytes)
        costs.add_row(name, str(cost.calls or ""), f"{cost.seconds:.2f}", share, rise)
    console().print(costs)
    say(f"In all {total:.1f} s after start-up, with a peak of {describe_bytes(profile.peak)}.")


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
