"""Sweeps: their table, their results and their refusals."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import sem, t
from sweeping import assert_same, calls, logged, make_study

import neurosim
from neurosim import InputError, SimulationError

study = pytest.fixture(make_study, name="study")


def test_grids_ranges_pairs_and_rules(study):
    sweep = {
        "tau": ["5 ms", 10],
        "gain": {"from": 1, "to": 100, "count": 3, "log": True},
        "length": {"paired": {"phases.go.steps": [4, 8], "dt": [1, 0.5]}},
        "model.connections.feed.rule": ["oja", {"kind": "bcm", "eta": 0.5}],
    }
    level = neurosim.run(study, sweep=sweep, workers=1, out="run")["level"]
    assert level.dims == tuple(sweep)
    assert level["model.connections.feed.rule"].values.tolist() == ["oja", "{kind: bcm, eta: 0.5}"]
    expected = level["gain"] * (1 - (1 - level["dt"] / level["tau"]) ** level["phases.go.steps"])
    assert abs(level - expected).max() < 1e-12
    assert neurosim.load("run").dataset()["level"].identical(level.rename("level"))
    rows = list(
        csv.DictReader(Path("run/readouts.csv").read_text(encoding="utf-8-sig").splitlines())
    )
    assert len(rows) == 24
    assert {key: rows[-1][key] for key in ("tau", "gain", "dt")} == {
        "tau": "10.0",
        "gain": "100",
        "dt": "0.5",
    }
    assert_same(neurosim.load("run"), neurosim.run("run/experiment.yaml", workers=1))


def test_more_samples_keys_or_layers_change_no_other_draw(study):
    def sampled(count, more, **overrides):
        keys = {"tau": {"from": 2, "to": 200, "log": True}, **more}
        sweep = {"draw": {"samples": count, "of": keys}, "seed": [4, 9]}
        return neurosim.run(study, sweep=sweep, workers=1, overrides={"noise": 1, **overrides})[
            "level"
        ]

    few = sampled(3, {})
    many = sampled(40, {"loop": [0]}, **{"model.layers.b": {"shape": 2, "equations": "x <- xi"}})
    assert_array_equal(few, many[:, :3])
    assert few["seed"].values.tolist() == [4, 9] and (few[0] != few[1]).all()
    assert 8 < np.median(many["tau"]) < 50


def test_a_point_that_fails_is_marked_and_the_rest_finish(study):
    results = neurosim.run(study, sweep={"loop": [50, 0], "tau": [0.1, 10]}, workers=1, out="run")
    assert_array_equal(results["level"].notnull(), [[False, False], [False, True]])
    reasons = neurosim.load("run")["sweep/failure"].values
    assert "diverged at t =" in reasons[0, 1] and "time constant" in reasons[1, 0]
    assert results.summary["level"] == results["level"][1, 1]
    assert results.notes[0].startswith("3 of 4 points failed")
    assert len(Path("run/failures.csv").read_text(encoding="utf-8").splitlines()) == 4
    with pytest.raises(SimulationError, match="every point failed"):
        neurosim.run(study, sweep={"loop": [50, 60]}, workers=1)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"tua": [1, 2]}, 'Did you mean "tau"'),
        ({"phases.go.stpes": [1, 2]}, 'Did you mean "steps"'),
        ({"model.connections.feed.rule.eta": [1, 2, -1]}, r"greater than 0.*eta = -1"),
        (
            {"phases.go.duration": [2, 4], "dt": [1, 2, 4]},
            "2 ms is not a whole number of steps of 4",
        ),
        ({"tau": [1, 1.0]}, "a value twice"),
        ({"tau": []}, "at least one value"),
        ({"both": {"paired": {"tau": [1], "gain": [1, 2]}}}, "as many values"),
        ({"tau": {"from": 1, "to": 2, "step": -1}}, "never reach"),
        ({"seeds": [1, 2]}, "cannot be swept"),
        ({key: {"from": 1, "to": 2, "count": 2000} for key in ("tau", "gain")}, "4,000,000"),
    ],
)
def test_a_fault_at_any_point_is_refused_before_the_first(study, tmp_path, sweep, message):
    with pytest.raises(InputError, match=message):
        neurosim.run(study, sweep=sweep, overrides=logged(tmp_path), plugins="logged.py", out="run")
    assert not calls(tmp_path) and not Path("run").exists()


def test_figures_have_students_intervals(study):
    overrides = {"noise": 1, "seeds": 5, "figures": None}
    results = neurosim.run(
        study, sweep={"tau": [5, 10], "gain": [1, 2]}, workers=1, overrides=overrides
    )
    assert list(results.figures)[:2] == ["sweep-level-map", "sweep-level-tau"]
    values = results["level"].sel(gain=1).values
    low = t.interval(0.95, 4, values.mean(axis=0), sem(values))[0]
    assert_allclose(results.figures["sweep-level-tau"].axes[0].lines[1].get_ydata(), low)


def test_what_is_set_or_swept_is_never_lost(study):
    def level(sweep, /, **overrides):
        return neurosim.run(study, sweep=sweep, overrides=overrides, workers=1)["level"]

    rule, plain = "model.connections.feed.rule", level({"tau": [5]}, gain=3).item()
    assert level({"model": [neurosim.read(study)["model"]]}, gain=3, tau=5).item() == plain
    own = {"sweep": {"gain": [1, 2]}, "parameters.gain": 3}
    assert level({"model.parameters.tau": [5]}, **own).item() == plain
    learning = {"phases.go.learn": "feed", "conditions.other": {rule: "bcm"}}
    assert np.ptp(level({f"{rule}.eta": [0.01, 0.1]}, **learning).values) > 0
    for sweep, overrides, message in [
        ({rule: ["oja", "bcm"]}, {f"{rule}.eta": 1}, "would replace what is set"),
        ({"tau": [1], "parameters.tau": [2]}, {}, "swept twice"),
        ({"loop": [1, 2]}, {"model.layers.a.equations": "rate = drive"}, 'nothing reads "loop"'),
    ]:
        with pytest.raises(InputError, match=message):
            level(sweep, **overrides)
