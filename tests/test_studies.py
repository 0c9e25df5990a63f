"""The table of points, shared stages, calibration, the summary and claims."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import neurosim
from neurosim import Dense, InputError, Rule, SimulationError, Stimuli

STUDY = """
model:
  parameters: {gain: 1, units: 3, twice: 2 * $gain}
  layers:
    eye: {kind: input}
    a: {shape: $units, equations: rate = twice * drive}
  connections:
    feed: {from: eye, to: a.drive, weights: uniform}
phases:
  go: {steps: 1, record: [a.rate, feed.weights]}
conditions:
  plain:
  strong: {gain: 3}
  wide: {units: 5}
seeds: 4
readouts:
  level: {kind: mean, of: go/a.rate}
summary:
  strong_level: {of: level, condition: strong}
expect: [strong_level > 2 * level, level < 0]
"""
IMAGES = np.arange(8.0).reshape(4, 2)


def test_conditions_and_seeds_lead(run):
    results = run(STUDY, IMAGES, seed=10)
    rates, weights = results["go/a.rate"], results["go/feed.weights"]
    assert rates.dims == ("condition", "seed", "stimulus", "unit")
    assert rates["condition"].values.tolist() == ["plain", "strong", "wide"]
    assert rates["seed"].values.tolist() == [10, 11, 12, 13]
    gains = np.array([2, 6, 2])[:, None, None, None]
    assert_allclose(rates, gains * (IMAGES @ weights.values.swapaxes(2, 3)))
    assert_array_equal(rates.notnull().sum("unit")[:, 0, 0], [3, 3, 5])
    alone = run(STUDY, IMAGES, seed=12, overrides={"seeds": None, "conditions.wide": None})
    assert_array_equal(alone["go/a.rate"].sel(condition="plain"), rates[0, 2, :, :3])


def test_the_summary_is_of_the_first_condition_unless_one_is_named(run):
    results = run(STUDY, IMAGES)
    plain = float(results["go/a.rate"].sel(condition="plain").mean())
    assert results.summary == pytest.approx({"level": plain, "strong_level": 3 * plain})
    assert [claim.holds for claim in results.claims] == [True, False]


def test_a_condition_keeps_what_it_sets_itself(run):
    results = run(STUDY, IMAGES, overrides={"gain": 5, "conditions.wide.units": 2})
    assert_array_equal(results["parameters/twice"][:, 0], [10, 6, 10])
    assert_array_equal(results["parameters/units"][:, 0], [3, 3, 2])
    with pytest.raises(InputError, match='every condition sets "gain"'):
        run(STUDY, IMAGES, overrides={"conditions": {"only": {"gain": 2}}, "gain": 5})


def test_adding_a_connection_changes_no_others_draws(run):
    other = {"from": "eye", "to": "a.drive", "weights": "normal"}
    more = run(STUDY, IMAGES, overrides={"model.connections.another": other})
    assert_array_equal(more["go/feed.weights"], run(STUDY, IMAGES)["go/feed.weights"])


def test_a_condition_can_pick_a_model_in_another_folder(run, tmp_path):
    (tmp_path / "models").mkdir()
    np.save(tmp_path / "models" / "w.npy", np.ones((3, 2)))
    (tmp_path / "models" / "fixed.yaml").write_text(
        "layers: {eye: {kind: input}, a: {shape: 3, equations: rate = drive}}\n"
        "connections: {feed: {from: eye, to: a.drive, weights: {kind: dense, file: w.npy}}}"
    )
    results = run(STUDY.replace("{units: 5}", "{model: models/fixed.yaml}"), IMAGES)
    assert_array_equal(results["go/a.rate"].sel(condition="wide")[0, :, 0], IMAGES.sum(axis=1))


def test_a_stage_that_points_share_runs_once(run):
    calls = []

    @neurosim.register
    class TrialCounted(Rule):
        rows: int

        def fit(self, activity):
            calls.append(self.rows)
            return Dense(np.ones((self.rows, 2)))

    rule = {"kind": "trial_counted", "rows": "$units"}
    run(STUDY, IMAGES, overrides={"model.connections.feed.rule": rule, "phases.go.learn": "feed"})
    assert calls == [3, 5]


CALIBRATED = """
model:
  parameters: {theta: 0, wanted: 100}
  layers:
    eye: {kind: input}
    a: {from: eye, equations: rate = input > theta}
phases:
  go:
    steps: 1
    stimuli: test
    calibrate:
      {parameter: theta, measure: sum(a.rate), target: $wanted, between: [-4, 4], tolerance: 0.005}
    record: [a.rate]
"""


@pytest.mark.parametrize("wanted", [20, 100, 1900])
def test_calibration_uses_the_training_stimuli(run, wanted):
    images = norm.ppf((np.arange(2000) + 0.5) / 2000) + np.array([[0], [0], [5]])
    stimuli = Stimuli(images, {"part": ["train", "train", "test"]})
    results = run(CALIBRATED, stimuli, overrides={"wanted": wanted})
    theta = results.summary["calibrated_theta"]
    assert theta == pytest.approx(norm.isf(wanted / 2000), abs=0.05)
    assert_array_equal(results["go/a.rate"], images[2:] > theta)


def test_calibration_says_when_it_cannot_hit_its_target(run):
    stimuli = Stimuli(np.full((2, 150), 1.3), {"part": ["train", "test"]})
    assert "jumps past its target" in run(CALIBRATED, stimuli).notes[0]
    with pytest.raises(SimulationError, match=r'no "theta" between -4 and 4.*nearest is 150'):
        run(CALIBRATED, stimuli, overrides={"wanted": 200})
    lenient = {"wanted": 200, "phases.go.calibrate.out_of_reach": "nearest"}
    assert "nearest is 150" in run(CALIBRATED, stimuli, overrides=lenient).notes[0]


def test_claims_see_the_calibrated_value(run):
    stimuli = Stimuli(np.tile(np.linspace(0, 3, 300), (2, 1)), {"part": ["train", "test"]})
    assert run(CALIBRATED + "expect: [1.9 < theta < 2.1]", stimuli).claims[0].holds


FOLDED = """
model:
  parameters: {eta: 1, gain: 1}
  layers:
    eye: {kind: input}
    a: {shape: 1, equations: rate = gain * drive}
  connections:
    feed: {from: eye, to: a.drive, weights: zeros, rule: {equations: w <- w + eta * pre}}
data: {mirror: train}
phases:
  train: {steps: 1, learn: feed, record: feed.weights}
  test: {steps: 1, record: [{of: a.rate, keep: false}]}
conditions: {plain: {}, louder: {gain: 2}, faster: {eta: 3}}
folds: {hold_out: pose, conditions: [plain, faster]}
readouts: {level: {kind: mean, of: test/a.rate}}
"""
POSED = Stimuli(np.array([1, 10, 100, 1000]), {"pose": [15, -7.5, 15, 0]})


def test_a_fold_learns_from_all_but_one_value_and_its_mirror_images(run):
    results = run(FOLDED, POSED)
    weights = results["train/feed.weights"].squeeze(["post", "pre"])
    assert weights["fold"].values.tolist() == ["(none)", "-7.5", "0", "15"]
    sums = 2 * np.array([1111, 1101, 111, 1010])
    assert_array_equal(weights, [sums, [sums[0], *[np.nan] * 3], 3 * sums])
    assert results.summary["level"] == 2222 * 1111 / 4
    assert "test/a.rate" not in results


def test_conditions_that_learn_alike_learn_once(run, monkeypatch):
    from neurosim.engines.native import engine

    tasks, original = [], engine.run
    monkeypatch.setattr(engine, "run", lambda task: tasks.append(task) or original(task))
    results = run(FOLDED, POSED, overrides={"folds": None})
    assert len(tasks) == 2
    assert_allclose(results["level"] / results["level"][0], [1, 2, 3])


def test_a_readout_cannot_change_a_recording(run):
    @neurosim.register
    class TrialVandal(neurosim.Readout):
        def measure(self, recordings):
            recordings["go/a.rate"].values[:] = 0

    with pytest.raises(ValueError, match="read-only"):
        run(STUDY, IMAGES, overrides={"readouts.level": {"kind": "trial_vandal"}})
