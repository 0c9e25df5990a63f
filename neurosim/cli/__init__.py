"""The command line."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from neurosim import api
from neurosim.cli import display, listing, scaffolding, survey
from neurosim.errors import InputError, Location, NeurosimError
from neurosim.extending import catalogue
from neurosim.extending.hooks import using
from neurosim.extending.plugin_code import authors_traceback
from neurosim.resources.profiling import profiling
from neurosim.results.claiming import fresh, unused_path
from neurosim.results.files import writing
from neurosim.results.overlay import draw_overlay
from neurosim.results.report import write_report
from neurosim.results.tables import write_table
from neurosim.spec.document import parse
from neurosim.spec.schema import json_schema
from neurosim.studies.resuming import default_folder
from neurosim.studies.running import Where

app = typer.Typer(
    help="Simulate rate-based neural circuits that learn.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Experiment = Annotated[
    str, typer.Argument(metavar="NAME|FILE", help="A shipped experiment's name, or a YAML file.")
]
Data = Annotated[
    str | None,
    typer.Option(metavar="PATH|NAME", help="A folder of images, a file of arrays, or a source."),
]
Folder = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder in runs/.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The first seed.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a parameter, or a field by its dotted path."
    ),
]
Sweeps = Annotated[
    list[str] | None,
    typer.Option(
        "--sweep",
        metavar="KEY=A,B,C",
        help="Run each value. FROM:TO:STEP is a range with both ends.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="Run this Python file, and use its plugins."),
]


def _sweep(sweeps: list[str] | None) -> dict[str, Any]:
    found = {}
    for sweep in sweeps or []:
        key, sign, text = (part.strip() for part in sweep.partition("="))
        if not (key and sign and text) or key in found:
            message = "write each key once, as KEY=A,B,C, such as tau=5,10,20."
            raise InputError(message, Location(f"--sweep {sweep}"))
        if ends := re.fullmatch(r"([-+.\d][^:,]*):([^:,]+):([^:,]+)", text):
            text = "{{from: {}, to: {}, step: {}}}".format(*ends.groups())
        elif re.fullmatch(r"[-+.\d]+:[-+.\d]+", text):
            raise InputError("a range is FROM:TO:STEP.", Location(f"--sweep {sweep}"))
        values = parse(f"[{text}]", f"--sweep {key}")
        # One list or mapping is the whole sweep, as in the YAML.
        found[key] = values[0] if len(values) == 1 else values
    return found


def _overrides(settings: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for setting in settings or []:
        key, sign, value = (part.strip() for part in setting.partition("="))
        if not (key and sign and value):
            raise InputError("write it as KEY=VALUE, such as tau=20.", Location(f"--set {setting}"))
        overrides[key] = parse(value, f"--set {key}")
    return overrides


@app.command()
def run(
    experiment: Experiment,
    data: Data = None,
    out: Folder = None,
    seed: Seed = None,
    engine: Annotated[
        str | None, typer.Option(metavar="native|brian2", help="What advances the circuit.")
    ] = None,
    settings: Settings = None,
    sweep: Sweeps = None,
    plugin: Plugins = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Processes for the points. A sweep uses all cores."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the points on a Dask cluster.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the run in --out.")
    ] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="Show where the time and the memory went.")
    ] = False,
) -> None:
    """Run an experiment, and write its results, figures and report to a folder."""
    with using(plugin), profiling() as costs:
        overrides, where = _overrides(settings), Where(workers, scheduler)
        study, given = api.study_and_stimuli(
            experiment, data, seed, overrides, engine, _sweep(sweep)
        )
        if profile and study.is_sweep and where == Where():
            # Other processes' stages would not be seen.
            where = Where(workers=1)
        folder = out.expanduser() if out else default_folder(study)
        with display.telling_how_to_go_on(folder), display.progress_bars() as progress:
            results = api.simulate(study, given, folder, overwrite, where, progress)
        display.show_results(results)
        with display.working("drawing the figures"):
            report = write_report(results, folder)
    if profile:
        display.show_profile(costs)
    display.say(f"Report: {report}")


@app.command()
def validate(
    experiment: Experiment,
    data: Data = None,
    settings: Settings = None,
    sweep: Sweeps = None,
    plugin: Plugins = None,
) -> None:
    """Check an experiment, and its data, without running it."""
    with using(plugin):
        api.validate(experiment, data, _overrides(settings), sweep=_sweep(sweep))
        listing.show_failures(only_files=True)
    display.say(f"{experiment} is valid.")


@app.command()
def compare(
    experiment: Experiment,
    data: Data = None,
    out: Folder = None,
    settings: Settings = None,
    stimuli: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Show at most N stimuli in phases that do not learn."
        ),
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Run an experiment on the native engine and on Brian2, and show how far they differ."""
    folder = out.expanduser() if out else unused_path(f"{Path(experiment).stem}-compare")
    with fresh(folder):
        with display.progress_bars() as progress:
            found = api.compare(
                experiment, data, _overrides(settings), stimuli, progress, plugins=plugin
            )
        display.show_comparison(found)
        with writing(folder):
            rows = [
                [name, difference, found.sizes[name]]
                for name, difference in found.differences.items()
            ]
            write_table(
                folder / "differences.csv",
                ["recording", "largest_difference", "largest_size"],
                rows,
            )
            if draw_overlay(found.results, folder / "courses"):
                display.say(f"Time courses: {folder / 'courses.png'}")


@app.command()
def export(
    experiment: Experiment,
    to: Annotated[
        str, typer.Option(metavar="brian2", help="The simulator to write a script for.")
    ] = "brian2",
    data: Data = None,
    out: Folder = None,
    settings: Settings = None,
    condition: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the first.")
    ] = None,
    seed: Seed = None,
    plugin: Plugins = None,
) -> None:
    """Write a script and its weights, which run without neurosim and give the same numbers."""
    if to != "brian2":
        raise InputError(f'cannot export to "{to}", only to brian2.', Location("--to"))
    folder = out or unused_path(f"{Path(experiment).stem}-brian2")
    with display.working("preparing the script's inputs"):
        script = api.export(
            experiment, folder, data, _overrides(settings), condition, seed, plugins=plugin
        )
    display.say(f"Script: {script}")


@app.command()
def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    plugin: Plugins = None,
) -> None:
    """Draw a run's figures and report again, without simulating."""
    with display.working("drawing the figures"):
        path = api.report(run, plugins=plugin)
    display.say(f"Report: {path}")


@app.command()
def data(
    source: Annotated[
        str,
        typer.Argument(metavar="PATH|NAME", help="A folder, a file of arrays, or a source's name."),
    ],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A setting of `data:`, such as resize=[64,60]."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The contact sheet. Default: a new .png in runs/."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file at --out.")
    ] = False,
    plugin: Plugins = None,
) -> None:
    """Show what is read from a data set: counts, sizes, labels and a contact sheet."""
    path = out.expanduser() if out else unused_path(f"{Path(source).resolve().stem}-sheet", ".png")
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError("the contact sheet must be a .png, .pdf or .svg file.", Location("--out"))
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
    with using(plugin), display.working("reading the data"):
        stimuli = api.load_stimuli(source, _overrides(settings))
    survey.show_stimuli(stimuli)
    survey.save_contact_sheet(stimuli, path)
    display.say(f"Contact sheet: {path}")


@app.command("list")
def list_all(plugin: Plugins = None) -> None:
    """List the shipped experiments and models, and every plugin."""
    with using(plugin):
        listing.show_catalogue()


@app.command()
def describe(
    kind: Annotated[str | None, typer.Argument(help="A name from `neurosim list`.")] = None,
    plugin: Plugins = None,
) -> None:
    """Show a plugin's settings or an experiment's parameters, or write all plugins as Markdown."""
    with using(plugin):
        if kind:
            listing.show_described(kind)
        else:
            print(catalogue.reference(catalogue.entries()), end="")


@app.command()
def schema(plugin: Plugins = None) -> None:
    """Write the JSON Schema of experiments and models, for completion in an editor."""
    with using(plugin):
        print(json.dumps(json_schema(), indent=1))


new = typer.Typer(help="Start a plugin package or an experiment.", no_args_is_help=True)
app.add_typer(new, name="new")
NewName = Annotated[str, typer.Argument(metavar="NAME", help="It goes into the folder ./NAME.")]


@new.command("plugin")
def new_plugin(name: NewName) -> None:
    """Write a package with a learning rule, an experiment and tests."""
    folder = scaffolding.new_plugin(name)
    display.say(f"Wrote {folder}. Install it with: pip install -e ./{folder}")


@new.command("experiment")
def new_experiment(
    name: NewName,
    source: Annotated[str, typer.Option("--from", metavar="SHIPPED", help="What to copy.")],
) -> None:
    """Copy a shipped experiment and its models, to edit."""
    path = scaffolding.new_experiment(name, source)
    display.say(f"Wrote {path}. Run it with: neurosim run {path}")


def main() -> None:
    # A terminal that lacks a sign or an accent must not end the command.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except NeurosimError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except Exception as error:
        print(authors_traceback(error), file=sys.stderr)
        sys.exit(1)
