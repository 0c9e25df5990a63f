"""The meaning of a step, a reset and a phase, against closed forms, on both engines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import SimulationError, Stimuli


@pytest.fixture
def engine(both_engines):
    return both_engines


def one_layer(equations, phase, initial=None, **top):
    layer = {"from": "eye", "equations": equations, "initial": initial or {}}
    model = {"layers": {"eye": {"kind": "input"}, "a": layer}}
    return {"model": model, "phases": {"go": {"record": ["a.rate"], **phase}}, **top}


LEAKY = "drate/dt = (input - rate) / 10"


def test_a_time_course_starts_at_its_period(run):
    images = np.arange(12.0).reshape(2, 2, 3)
    course = run(one_layer(LEAKY, {"duration": "0.006 s", "period": 2}, dt=0.5), images)[
        "go/a.rate"
    ]
    assert course.dims == ("stimulus", "time", "row", "column")
    assert_array_equal(course["time"], [2, 4, 6])
    assert_allclose(course, images[:, None] * (1 - 0.95 ** np.array([4, 8, 12]))[:, None, None])


def test_a_state_lags_the_state_that_feeds_it_and_a_definition_does_not(run):
    spec = one_layer("rate <- lead\nlead <- lead + 1\nnow = lead + t", {"steps": 3})
    spec["phases"]["go"]["record"] = ["a.rate", "a.lead", "a.now"]
    results = run(spec)
    assert [results[f"go/a.{name}"].item() for name in ("rate", "lead", "now")] == [2, 3, 6]


@pytest.mark.parametrize("equations", ["rate = {}", "rate <- {}"], ids=["batch", "kernel"])
def test_ties_go_to_the_lowest_index(run, equations):
    text = equations.format("winners(input) + 10 * winners(input, k=2, pools=2)")
    results = run(one_layer(text, {"steps": 1}), np.array([[1, 3, 3, 3, 2, 2], [0, 0, 0, 0, 0, 0]]))
    assert_array_equal(results["go/a.rate"], [[0, 11, 10, 10, 10, 0], [11, 10, 0, 10, 10, 0]])


@pytest.mark.parametrize("equations", ["rate = {}", "rate <- {}"], ids=["batch", "kernel"])
def test_every_function(run, equations):
    x = np.array([[-1.7, 0, 0.4, 2.5]])
    text = (
        "tan(input) + floor(input) + ceil(input) + input % 2 + log(2 + input) + 2^input + input^3"
        " + (input != 0 and not input > 1) + (input == 0 or input >= 2) + relu(input)"
        " + softplus(input) + clip(input, -1, 1) + soft_threshold(input, theta=1)"
        " + where(input > 0, 1 / input, 0)"
    )
    expected = np.tan(x) + np.floor(x) + np.ceil(x) + x % 2 + np.log(2 + x) + 2**x + x**3 + 1
    expected += np.maximum(x, 0) + np.logaddexp(0, x) + x + [0, 0, 2.5, 0.4]
    assert_allclose(run(one_layer(equations.format(text), {"steps": 1}), x)["go/a.rate"], expected)


def test_initial_values(run):
    start = np.array([[1.0, 2], [3, 4]])
    equations = "rate <- rate\nkept <- kept\nloop <- loop\ndouble = 2 * kept + loop"
    initial = {"rate": "double + input", "kept": start, "loop": "double"}
    results = run(one_layer(equations, {"steps": 2}, initial), np.full((1, 2, 2), 10))
    # `loop` reads itself through `double`, and finds zero there.
    assert_array_equal(results["go/a.rate"][0], 4 * start + 10)


@pytest.mark.parametrize(
    ("direction", "expected"), [("forward", [21, 3, 2, 34, 215]), ("backward", [51, 43, 512, 4, 5])]
)
def test_states_reset_before_each_sequence(run, direction, expected):
    labels = {"who": ["p", "q", "p", "q", "p"], "angle": [0, -5, -15, 5, 30]}
    sequences = {"by": "who", "along": "angle", "direction": direction}
    spec = one_layer("rate <- 10 * rate + input", {"steps": 1, "sequences": sequences})
    results = run(spec, Stimuli(np.array([1, 3, 2, 4, 5]), labels))
    assert_array_equal(results["go/a.rate"][:, 0], expected)


def test_until_a_condition(run):
    phase = {"until": "min(a.rate) >= 6", "steps": 5, "period": 1}
    results = run(one_layer("drate/dt = input", phase), np.array([[3, 9], [2, 2], [1, 7]]))
    assert_array_equal(results["go/stop_time"], [2, 3, 5])
    assert_array_equal(results["go/stopped"], [True, True, False])
    assert_array_equal(
        results["go/a.rate"][..., 0], [[3, 6, 6, 6, 6], [2, 4, 6, 6, 6], [1, 2, 3, 4, 5]]
    )
    assert "1 of 3 stimuli never reached" in results.notes[0]


def test_steady_is_a_change_for_each_millisecond(run):
    results = run(one_layer(LEAKY, {"until": "steady", "tolerance": 1e-3}, dt=0.5), np.ones((1, 1)))
    steps = 1 + np.ceil(np.log(1e-3 * 10) / np.log(0.95))
    assert results["go/stop_time"].item() == steps * 0.5
    assert results.notes == []


def test_a_run_that_never_settles_says_so(run):
    results = run(one_layer("rate <- 1 - rate", {"until": "steady", "steps": 50}))
    assert results.summary["go_stopped"] == 0
    assert "never settled within 50 steps" in results.notes[0]


@pytest.mark.parametrize("dt", [0.25, 1])
def test_noise_makes_a_random_walk_whatever_the_step(run, monkeypatch, dt):
    spec = one_layer("drate/dt = xi\ndother/dt = xi", {"duration": 40}, dt=dt)
    spec["phases"]["go"]["record"].append("a.other")
    blanks = np.zeros((20, 5000))
    results = run(spec, blanks)
    walk, other = results["go/a.rate"].values, results["go/a.other"].values
    assert walk.var() == pytest.approx(40, rel=0.02)
    assert (walk**4).mean() / walk.var() ** 2 == pytest.approx(3, abs=0.1)
    for a, b in [(walk, other), (walk[1:], walk[:-1]), (walk[:, 1:], walk[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.015
    monkeypatch.setenv("NEUROSIM_THREADS", "1")
    assert_array_equal(run(spec, blanks)["go/a.rate"], walk)
    assert not np.array_equal(run(spec, blanks, seed=1)["go/a.rate"], walk)


def test_a_phase_evaluates_only_what_it_needs(run):
    spec = one_layer(LEAKY, {"steps": 200})
    spec["model"]["layers"]["runaway"] = {"shape": 1, "equations": "rate <- 10 * rate + 1"}
    assert_allclose(run(spec, np.ones((1, 1)))["go/a.rate"], 1, rtol=1e-8)
    with pytest.raises(SimulationError, match='layer "runaway"'):
        run(spec, overrides={"phases.go.record": ["runaway.rate"]})


def test_divergence_names_the_layer_the_time_and_the_cure(run):
    # Each step multiplies the distance from the input by -9, and 9^32 is the first past 1e30.
    with pytest.raises(
        SimulationError, match=r'layer "a".* t = 3200 ms .*stimulus 1 .*dt = 100 ms'
    ):
        hidden_leak = "drate/dt = (input - sign(rate) * abs(rate)) / 10"
        run(one_layer(hidden_leak, {"steps": 500}, dt=100), np.array([[0], [1]]))


@pytest.mark.parametrize(
    "text", ["rate <- max(sqrt(input), 0)", "rate <- winners(sqrt(input))", "rate = sqrt(input)"]
)
def test_a_nan_is_never_hidden(run, text):
    with pytest.raises(SimulationError, match=r"(?i)nan.*root of a negative"):
        run(one_layer(text, {"steps": 1}), np.array([[1, -1]]))


def test_with_no_data_one_blank_stimulus_fits_the_weights(run):
    spec = one_layer("rate = drive + 1", {"steps": 1})
    spec["model"]["layers"]["a"] = {"shape": 2, "equations": "rate = drive + 1"}
    weights = {"kind": "dense", "values": [[1, 2, 3], [4, 5, 6]]}
    spec["model"]["connections"] = {"w": {"from": "eye", "to": "a.drive", "weights": weights}}
    assert_array_equal(run(spec)["go/a.rate"], [[1, 1]])


def test_the_callers_array_is_left_alone(write):
    images = np.ones((4, 2))
    spec = one_layer("rate = input", {"steps": 1}, data={"split": {"test": 0.5}})
    neurosim.run(write(spec), images)["go/a.rate"].values[:] = 7
    assert images.flags.writeable
    assert_array_equal(images, 1)


def test_states_swap(run):
    equations = (
        "rate <- other\nother <- 1 * rate + 0\ndclock/dt = 0 * rate + where(p, 1 / p + rate / p, 2)"
    )
    spec = one_layer(equations, {"steps": 3}, {"rate": 1, "other": 5})
    spec["model"]["parameters"] = {"p": 0}
    spec["phases"]["go"]["record"] = ["a.rate", "a.other", "a.clock"]
    results = run(spec)
    assert [results[f"go/a.{name}"].item() for name in ("rate", "other", "clock")] == [5, 1, 6]


def test_a_condition_can_span_layers(run):
    spec = one_layer("drate/dt = input\nhalf = mean(rate) / 2", {"steps": 50})
    spec["model"]["layers"]["b"] = {"from": "eye", "equations": "rate = 10 - t"}
    spec["model"]["layers"]["c"] = {"shape": 1, "equations": "rate <- rate + 1"}
    until = "min(a.rate - b.rate) > 0 and a.half + c.rate > 2 * t"
    results = run(spec, np.array([[1, 5], [3, 4]]), overrides={"phases.go.until": until})
    assert_array_equal(results["go/stop_time"], [6, 3])


@pytest.mark.parametrize(
    ("until", "time"),
    [("max(a.rate) > 2 and min(a.rate) > 2", 3), ("max(a.rate - t * 0.5) > 5 and t > 1", 4)],
)
def test_a_condition_with_several_parts(run, until, time):
    results = run(one_layer("drate/dt = input", {"until": until, "steps": 9}), np.array([[1, 2]]))
    assert results["go/stop_time"].item() == time


def test_steep_and_odd_arithmetic(run):
    equations = "drate/dt = -rate + 1 / (1 + exp(-1000 * (t - 0.9)))"
    equations += " + ((t > 0) + (t > 1))^(-(t > 0))"
    assert run(one_layer(equations, {"steps": 3}))["go/a.rate"].item() == pytest.approx(1.5)


def test_a_condition_on_a_state_that_all_units_share(run):
    phase = {"until": "sum(a.rate) > 5 and min(a.rate) > 1", "steps": 9}
    assert run(one_layer("drate/dt = 1", phase), np.ones((1, 2)))["go/stop_time"].item() == 3


def test_a_stepped_state_with_a_steep_sigmoid(run):
    equations = "rate <- rate + 1 / (1 + exp(-1000 * (t - 0.9)))"
    assert run(one_layer(equations, {"steps": 3}))["go/a.rate"].item() == pytest.approx(2)
