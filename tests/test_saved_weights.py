"""Starting from what another run has learned."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import InputError, Stimuli

STIMULI = Stimuli(np.random.default_rng(0).normal(size=(12, 6)), {"identity": np.arange(12) // 2})
MODEL = {
    "parameters": {"theta": 0, "units": 5},
    "layers": {
        "eye": {"kind": "input"},
        "scored": {"kind": "zscore", "from": "eye"},
        "a": {
            "shape": "$units",
            "equations": "du/dt = (drive + fixed + fitted - u + 0.1 * xi) / 3\n"
            "rate = tanh(u - usual - theta)",
            "rule": {"equations": "usual <- usual + 0.01 * rate"},
        },
    },
    "connections": {
        "feed": {
            "from": "scored",
            "to": "a.drive",
            "weights": {"kind": "random", "inputs": 3, "value": "normal(0, 1)"},
            "rule": "bcm",
        },
        "fixed": {"from": "eye", "to": "a.fixed", "weights": "normal"},
        "loop": {"from": "a.u", "to": "a.fitted", "rule": {"kind": "decorrelate", "of": "a.drive"}},
    },
}
PREPARE = {
    "adapt": {"steps": 1, "learn": "scored"},
    "fit": {"steps": 1, "learn": "loop"},
    "tune": {
        "steps": 3,
        "calibrate": {
            "parameter": "theta",
            "measure": "mean(a.rate)",
            "target": 0.3,
            "between": [-5, 5],
        },
    },
}
TEST = {"test": {"steps": 4, "stimuli": "test", "record": ["a.rate", "feed.weights"]}}


def experiment(phases, **top):
    return {
        "model": MODEL,
        "data": {"split": {"by": "identity", "test": 0.3}},
        "phases": phases,
        "figures": {},
        **top,
    }


def train(epochs):
    return {"train": {"steps": 2, "epochs": epochs, "learn": ["feed", "a"]}}


def test_testing_and_going_on_give_the_numbers_of_an_unbroken_run(tmp_path):
    first = neurosim.run(experiment(PREPARE | train(2) | TEST), STIMULI, tmp_path / "first", seed=3)
    tested = neurosim.run(experiment(TEST, start_from=tmp_path / "first"), STIMULI)
    assert_array_equal(tested["test/a.rate"], first["test/a.rate"])
    neurosim.run(experiment(train(1), start_from=tmp_path / "first"), STIMULI, tmp_path / "second")
    third = neurosim.run(experiment(train(2) | TEST, start_from=tmp_path / "second"), STIMULI)
    whole = neurosim.run(experiment(PREPARE | train(5) | TEST), STIMULI, seed=3)
    for name in ("test/a.rate", "test/feed.weights", "test/feed.threshold"):
        assert_allclose(third[name], whole[name], atol=1e-14)
    assert not np.allclose(whole["test/a.rate"], first["test/a.rate"])
    saved = neurosim.load_weights(tmp_path / "first")["feed.weights"]
    assert_array_equal(saved.matrix(), first["test/feed.weights"])


def test_each_point_starts_from_its_own_and_a_choice_must_be_clear(tmp_path):
    conditions = {"small": {"units": 3}, "large": {}}
    saved = experiment(PREPARE | train(1) | TEST, conditions=conditions, seeds=2)
    first = neurosim.run(saved, STIMULI, tmp_path / "first")
    again = neurosim.run(saved | {"phases": TEST, "start_from": tmp_path / "first"}, STIMULI)
    assert again["test/a.rate"].identical(first["test/a.rate"])
    for at, message in [
        ({}, 'several values of "condition". Pick one with "at". Choose from: large, small'),
        ({"condition": "small"}, "the weights are 3 × 6, but .* must be 5 × 6"),
        ({"condition": "large", "seed": 7}, 'no "7" among its values of "seed"'),
    ]:
        with pytest.raises(InputError, match=message):
            neurosim.run(
                experiment(TEST, start_from={"run": tmp_path / "first", "at": at}), STIMULI
            )
    next((tmp_path / "first" / "weights").glob("*.npy")).write_text("x")
    with pytest.raises(InputError, match="damaged"):
        neurosim.run(saved | {"phases": TEST, "start_from": tmp_path / "first"}, STIMULI)
