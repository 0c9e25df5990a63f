"""Names and labels stay text, stay in the run folder, and come back as they went in."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import neurosim
from neurosim import InputError, Stimuli
from neurosim.cli import display, scaffolding
from neurosim.compiler.machine import made_routine
from neurosim.results.claiming import unused_path
from neurosim.spec.loading import load_study

SPEC = {
    "model": {
        "parameters": {"gain": 1, "note": ""},
        "description": "note",
        "layers": {
            "eye": {"kind": "input"},
            "a": {"from": "eye", "equations": "rate = gain * input"},
        },
    },
    "phases": {"go": {"steps": 1, "record": "a.rate"}},
    "readouts": {"level": {"kind": "mean", "of": "go/a.rate"}},
    "figures": {},
}
TEXTS = [
    "",
    "none",
    "true",
    "010",
    "../a/b",
    " é ",
    "a\nb",
    "$x^$",
    "%41",
    "<<",
    "😀",
    "=1+1",
    "@a",
]
# A file's name need not be UTF-8.
RAW = ["caf\udce9.png", "a\0b", "\x1b[2J"]
TWO = np.array([1.0, 3.0])


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(spec, stimuli=TWO, **options):
    results = neurosim.run(spec, stimuli, "run", **options)
    loaded = neurosim.load("run")
    assert list(loaded) == list(results)
    for name in results:
        xr.testing.assert_identical(loaded[name], results[name])
    assert [path.name for path in Path().iterdir()] == ["run"]
    return loaded


def test_any_label_survives():
    texts = [*TEXTS, *RAW]
    names = [*texts, "file", "allow_pickle", "images", "_x", "x_x", "x@_x", "a.rate"]
    labels = {name: np.roll(texts, shift).tolist() for shift, name in enumerate(names)}
    rates = saved(SPEC | {"seeds": 2}, Stimuli(np.arange(len(texts)), labels))["go/a.rate"]
    assert {name: rates[name].values.tolist() for name in names} == labels
    assert rates.values[1, :, 0].tolist() == list(range(len(texts)))
    again = neurosim.run("run/experiment.yaml")["go/a.rate"]
    assert again["file"].values.tolist() == labels["file"]


def test_any_condition_survives_and_no_cell_is_a_formula():
    conditions = {name: {"gain": gain} for gain, name in enumerate(TEXTS)}
    level = saved(SPEC | {"conditions": conditions})["level"]
    assert [level.sel(condition=name) for name in TEXTS] == [2 * i for i in range(len(TEXTS))]
    with Path("run/readouts.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["condition"] for row in csv.DictReader(file)]
    assert cells == [*TEXTS[:-2], "'=1+1", "'@a"]


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([None, True, "../é", 1.5, [1, 2], ""], ["null", "true", "../é", "1.5", "[1, 2]", ""]),
        ([1, 10**30], [1, 1e30]),
    ],
)
def test_any_swept_value_survives(values, ticks):
    results = saved(SPEC, sweep={"note": values}, workers=1)
    assert results["level"]["note"].values.tolist() == ticks
    assert neurosim.read("run/experiment.yaml")["sweep"]["note"] == values


@pytest.mark.parametrize("name", ["", "../a", "failure", "unit"])
def test_any_axis_of_a_sweep_survives(name):
    results = saved(SPEC, sweep={name: {"paired": {"gain": [1, 2]}}}, workers=1)
    assert results.dataset()["level"].to_series().to_dict() == {0: 2, 1: 4}
    assert results.swept == [name]


def test_a_long_array_is_swept_value_by_value():
    study = load_study(SPEC, sweep={"gain": np.arange(1001)})
    assert list(study.axes[0].ticks) == list(range(1001))


@pytest.mark.parametrize("name", ["../up", "/tmp/a", "a\\b", "..", "", "漢" * 100])
@pytest.mark.parametrize("section", ["phases", "figures"])
def test_a_name_for_files_and_groups_is_no_path(section, name):
    entry = {"steps": 1} if section == "phases" else {"kind": "bars", "of": "level"}
    with pytest.raises(InputError, match=r"not a name|too long"):
        neurosim.validate(SPEC | {section: SPEC[section] | {name: entry}})


def test_a_suggested_figure_has_a_name_that_fits_a_file():
    spec = {key: SPEC[key] for key in ("model", "phases")}
    spec["readouts"] = {"漢" * 100: SPEC["readouts"]["level"]}
    neurosim.run(
        spec | {"conditions": {"$x^$": {}}},
        TWO,
        "run",
        overrides={"phases.go.record": {"of": "a.rate", "keep": False}},
    )
    assert [path.stem for path in Path("run/figures").glob("*.png")] == ["漢" * 80]


@pytest.mark.parametrize("name", ["../up", "a/b", 'a"); import os', "x" * 300])
def test_a_new_plugin_or_experiment_has_a_plain_name(name):
    with pytest.raises(InputError, match="cannot be a name"):
        scaffolding.new_plugin(name)
    with pytest.raises(InputError, match="cannot be a name"):
        scaffolding.new_experiment(name, "bcm")


def test_dots_do_not_lead_a_run_into_a_folder_of_other_things():
    assert unused_path(Path("...yaml").stem) == Path("runs/run")
    Path("experiment.yaml").write_text("mine")
    with pytest.raises(InputError, match="not a run"):
        neurosim.run(SPEC, TWO, "missing/..")


def test_the_terminal_obeys_no_label(capsys):
    label = "[red]:smile:\x1b[2J"
    (table := display.table(label, title=label)).add_row(label)
    display.console().print(table)
    display.say(label)
    assert capsys.readouterr().out.count(r"[red]:smile:\x1b[2J") == 4
    assert str(InputError(label)) == r"[red]:smile:\x1b[2J"


def test_no_name_is_in_a_kernel():
    neurosim.run(SPEC, TWO)
    compiled = made_routine.cache_info().misses
    text = json.dumps(SPEC).replace("gain", "__import__").replace("eye", "exec")
    assert neurosim.run(json.loads(text), TWO).summary["level"] == 2
    assert made_routine.cache_info().misses == compiled
