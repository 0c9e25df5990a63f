"""What a run stores, and that no earlier run is lost."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import neurosim
from neurosim import InputError, NeurosimError, SimulationError, Stimuli

EXPERIMENT = """
model:
  parameters: {gain: 1}
  layers:
    eye: {kind: input}
    a: {shape: 3, equations: rate = gain * drive}
    b: {shape: 2, equations: rate = drive}
  connections:
    feed: {from: eye, to: a.drive, weights: {kind: dense, file: w.npy}}
    on: {from: a, to: b.drive, weights: normal}
data: {split: {by: identity, test: 0.3}}
phases:
  go: {steps: 4, until: steady, stimuli: test, record: [a.rate, b.rate, feed.weights, on.weights]}
  film: {steps: 4, record: [{of: a.rate, period: 1}, {of: b.rate, period: 2}]}
conditions: {"=low": {}, a/b: {gain: 2, phases.go.stimuli: train}}
seeds: 2
readouts: {level: {kind: mean, of: go/a.rate}}
expect: [level > 0]
figures: {levels: {kind: bars, of: level}}
"""
LABELS = {
    "identity": ["none", "true", "a/b", "é", "-", "1"],
    "time": [1, 2, 3, 4, 5, 6],
    "odd / näme": [0.5, np.nan, 1, 2, 3, 4],
    "_flag": [True, False] * 3,
}
STIMULI = Stimuli(np.arange(24.0).reshape(6, 2, 2), LABELS)


@pytest.fixture
def experiment(write, tmp_path):
    np.save(tmp_path / "w.npy", np.arange(12).reshape(3, 4))
    return write(EXPERIMENT)


def assert_same(first, second):
    assert list(first) == list(second)
    for name in first:
        xr.testing.assert_identical(first[name], second[name])
    assert first.summary == second.summary


def test_a_folder_loads_as_the_same_results(experiment, tmp_path):
    results = neurosim.run(experiment, STIMULI, tmp_path / "run")
    loaded = neurosim.load(tmp_path / "run")
    assert_same(results, loaded)
    assert (loaded.claims, loaded.about) == (results.claims, results.about)
    assert json.loads((tmp_path / "run" / "summary.json").read_text()) == results.summary
    with xr.open_dataset(tmp_path / "run" / "results.nc", group="go", engine="h5netcdf") as group:
        np.testing.assert_array_equal(group["a.rate"], results["go/a.rate"])


def test_the_resolved_experiment_gives_the_same_numbers_from_anywhere(
    experiment, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    results = neurosim.run(experiment.name, STIMULI, "run", seed=7, overrides={"gain": "1e-3 s"})
    shutil.move("run", "moved")
    monkeypatch.chdir(tmp_path.parent)
    assert_same(results, neurosim.run(tmp_path / "moved" / "experiment.yaml"))


def test_a_folder_records_its_provenance(experiment, tmp_path):
    neurosim.run(experiment, STIMULI, tmp_path / "run", seed=7)
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (record["format"], record["seed"], record["versions"]["numpy"]) == (2, 7, np.__version__)
    same, other = (neurosim.run(experiment, Stimuli(STIMULI.images + x, LABELS)) for x in (0, 1e-9))
    assert same.about["data"]["sha256"] == record["data"]["sha256"] != other.about["data"]["sha256"]


def test_a_run_stored_in_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("stored") / "format-1", tmp_path / "run")
    results = neurosim.load(folder)
    course = results["go/a.rate"].sel(condition="fast", seed=1, time=[1, 2])
    np.testing.assert_allclose(course[:, :, 0], [[0.5, 0.75], [1.5, 2.25]])
    assert course["identity"].values.tolist() == ["p", "é"]
    assert results["go/feed.weights"].dims == ("condition", "seed", "post", "pre")
    assert results.claims[0].holds
    assert "data:image/png" in neurosim.report(folder).read_text(encoding="utf-8")


def test_nothing_is_written_without_a_folder(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    neurosim.run(experiment, STIMULI)
    assert set(tmp_path.rglob("*")) == before


def test_an_earlier_run_is_replaced_only_when_asked_and_only_by_a_whole_one(experiment, tmp_path):
    folder = tmp_path / "run"
    first = neurosim.run(experiment, STIMULI, folder)
    (folder / "figures" / "mine.png").write_text("keep me")
    with pytest.raises(InputError, match="already holds a run"):
        neurosim.run(experiment, STIMULI, folder, overrides={"gain": 5})
    with pytest.raises(SimulationError):
        neurosim.run(experiment, STIMULI, folder, overrides={"gain": 1e308}, overwrite=True)
    assert_same(first, neurosim.load(folder))
    second = neurosim.run(
        experiment, STIMULI, folder, overrides={"gain": 5, "figures": {}}, overwrite=True
    )
    assert_same(second, neurosim.load(folder))
    assert [path.name for path in (folder / "figures").iterdir()] == ["mine.png"]


def test_a_folder_of_other_things_is_never_used(experiment, tmp_path):
    with pytest.raises(InputError, match="not a run"):
        neurosim.run(experiment, STIMULI, tmp_path, overwrite=True)
    assert experiment.read_text() == EXPERIMENT


def test_the_folder_of_a_killed_run_can_be_used_again(experiment, tmp_path):
    (tmp_path / "run" / ".unfinished" / "whole").mkdir(parents=True)
    results = neurosim.run(experiment, STIMULI, tmp_path / "run")
    assert_same(results, neurosim.load(tmp_path / "run"))


def test_a_failed_run_leaves_no_folder(experiment, tmp_path):
    with pytest.raises(InputError):
        neurosim.run(experiment, STIMULI, tmp_path / "runs" / "one", overrides={"dt": -1})
    assert not (tmp_path / "runs").exists()


def test_tables_hold_no_formulas(experiment, tmp_path):
    results = neurosim.run(experiment, STIMULI, tmp_path / "run")
    with (tmp_path / "run" / "readouts.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["condition"] for row in rows] == ["'=low", "'=low", "a/b", "a/b"]
    assert [float(row["value"]) for row in rows] == results["level"].values.ravel().tolist()


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("results.nc", "x", "damaged"),
        ("run.json", "{", "damaged"),
        ("run.json", '{"format": 99}', "newer"),
    ],
)
def test_a_folder_that_cannot_be_read(experiment, tmp_path, file, content, complaint):
    neurosim.run(experiment, STIMULI, tmp_path / "run", overrides={"figures": None})
    (tmp_path / "run" / file).write_text(content)
    with pytest.raises(NeurosimError, match=complaint):
        neurosim.load(tmp_path / "run")
