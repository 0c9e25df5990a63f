"""Building a spec in Python, stepping it by hand, and showing results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import InputError, Simulation


def learning(weights):
    layer = {"shape": len(weights), "equations": "du/dt = (drive - u) / tau\nrate = tanh(u)"}
    feed = {"from": "eye", "to": "a.drive", "weights": {"values": weights}, "delay": 3}
    return {
        "parameters": {"tau": 4},
        "layers": {"eye": {"kind": "input"}, "a": layer | {"initial": {"u": 0.5}}},
        "connections": {"feed": feed | {"rule": {"kind": "oja", "eta": 0.01}}},
    }


def test_stepping_by_hand_is_the_same_as_a_phase(both_engines):
    rng = np.random.default_rng(0)
    model, images = learning(rng.normal(size=(3, 4))), rng.normal(size=(2, 4))
    phase = {"steps": 7, "learn": "feed", "sequences": {}, "record": ["a.rate", "feed.weights"]}
    results = neurosim.run({"model": model, "phases": {"go": phase}}, images)
    simulation = Simulation(model, engine=both_engines)
    for image, expected in zip(images, results["go/a.rate"], strict=True):
        simulation.show(image)
        simulation.advance("2 ms", learn="feed")
        course = simulation.advance(steps=5, learn=["feed"], record="a.rate", period=1)["a.rate"]
        assert_allclose(course[-1], expected)
        assert_allclose(simulation["a.rate"], expected)
    assert_allclose(simulation["feed.weights"], results["go/feed.weights"])
    assert simulation.time == 14


def test_reading_and_writing():
    simulation = Simulation(
        learning(np.eye(2)),
        np.array([[1, 2], [3, 4]]),
        overrides={"model.connections.feed.delay": 0},
    )
    assert_array_equal(simulation["a.u"], [0.5, 0.5])
    simulation["a.u"], simulation["feed.weights"], simulation["tau"] = [0, 1], [[0, 1], [2, 0]], 2
    simulation.show(1)
    assert_allclose(simulation["a.rate"], np.tanh([0, 1]))
    assert_array_equal(simulation["a.drive"], [4, 6])
    simulation.advance(1)
    assert_array_equal(simulation["a.u"], [2, 3.5])
    simulation.reset()
    assert_array_equal(simulation["a.u"], [0.5, 0.5])
    for name, value, message in [
        ("a.rate", 1, "is computed"),
        ("a.u", [1, 2, 3], "is 2, not 3"),
        ("a.uu", 1, 'Did you mean "a.u"'),
        ("a.u", np.nan, "holds nan"),
    ]:
        with pytest.raises(InputError, match=message):
            simulation[name] = value


def test_an_experiments_phases_can_run_first():
    simulation = Simulation("griniasty", overrides={"data.count": 5, "a": 0})
    with pytest.raises(InputError, match="before it is fitted"):
        simulation.advance(1)
    simulation.run("store")
    simulation.show(3)
    simulation.advance(until="steady")
    assert_array_equal(simulation["memory.rate"], simulation.stimuli.images[3])


def test_a_shipped_spec_can_be_changed_as_dicts():
    spec = neurosim.read("griniasty")
    spec["model"]["parameters"]["a"] = 0.4
    assert abs(neurosim.run(spec).summary["correlation_at_1"]) < 0.005


def test_arrays_from_python_are_saved_and_figures_come_by_themselves(tmp_path):
    rng = np.random.default_rng(0)
    record = [{"of": "a.u", "period": 1}, "a.rate", "eye.rate", {"of": "feed.weights", "period": 4}]
    phases = {"go": {"steps": 6, "learn": "feed", "record": record}}
    spec = {"model": learning(rng.normal(size=(40, 30))), "phases": phases}
    results = neurosim.run(spec, rng.normal(size=(3, 5, 6)), out=tmp_path / "run")
    assert "neurosim-arrays" not in (tmp_path / "run" / "experiment.yaml").read_text()
    assert neurosim.run(tmp_path / "run" / "experiment.yaml")["go/a.u"].equals(results["go/a.u"])
    names = [
        "a-u-courses",
        "a-u-map",
        "a-rate-map",
        "eye-rate-images",
        "feed-weights-courses",
        "feed-weights-fields",
    ]
    assert {path.stem for path in (tmp_path / "run").glob("figures/*.png")} == {
        f"go-{n}" for n in names
    }
    assert results.figures["go-a-u-map"]._repr_png_().startswith(b"\x89PNG")
    assert not neurosim.run(spec | {"figures": {}}, np.ones((1, 30))).figures


def test_results_show_as_a_table_in_which_text_stays_text():
    results = neurosim.run("griniasty", overrides={"summary.weak_link_at_1.label": "<b>bold"})
    assert "&lt;b&gt;bold" in (page := results._repr_html_())
    assert "0.664" in page and "recall/memory.rate" in page
