"""Integrators, delays and the guards on dt, against closed forms and plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import InputError, SimulationError


def coupled(method, weights, delay=0):
    equations = "du/dt = (-u * (1 + gate) + drive + sin(t) - mean(rate)) / tau\nrate = tanh(u)"
    layer = {"shape": 5, "equations": equations + "\ngate = input^2", "from": "eye"}
    loop = {"from": "a", "to": "a.drive", "weights": weights, "delay": delay}
    model = {
        "parameters": {"tau": [2, 3, 4, 5, 6]},
        "layers": {"eye": {"kind": "input"}, "a": layer | {"initial": {"u": "input"}}},
        "connections": {"loop": loop},
    }
    phases = {"go": {"steps": 12, "record": ["a.u"]}}
    return {"model": model, "method": method, "dt": 0.5, "phases": phases}


@pytest.mark.parametrize(
    ("method", "lag"), [("rk4", 0), ("rk4", 3), ("exponential_euler", 1), ("euler", 4)]
)
def test_each_method_against_a_plain_loop(run, both_engines, method, lag):
    rng = np.random.default_rng(0)
    left, right, images = rng.normal(size=(5, 2)), rng.normal(size=(5, 2)), rng.random((2, 5))
    spec = coupled(method, {"kind": "low_rank", "left": left, "right": right}, lag * 0.5)
    tau, u, sent = np.arange(2, 7), images, {}

    def slope(u, step, stage, share=0):
        sent[step, stage] = np.tanh(u)
        drive = sent.get((step - lag, stage), 0 * u) @ right @ left.T
        leak, mean = u * (1 + images**2), np.tanh(u).mean(axis=1, keepdims=True)
        return (drive - leak + np.sin(0.5 * (step + share)) - mean) / tau

    for step in range(12):
        a = slope(u, step, 1)
        if method == "rk4":
            b = slope(u + 0.25 * a, step, 2, 0.5)
            c = slope(u + 0.25 * b, step, 3, 0.5)
            u = u + (a + 2 * b + 2 * c + slope(u + 0.5 * c, step, 4, 1)) / 12
        else:
            decay = (1 + images**2) / tau
            u = u + a * (0.5 if method == "euler" else (1 - np.exp(-0.5 * decay)) / decay)
    assert_allclose(run(spec, images, engine=both_engines)["go/a.u"], u, rtol=1e-11)


def lone(equations, phase, initial=None, **top):
    layer = {"shape": 1, "equations": equations, "initial": initial or {}}
    return {"model": {"layers": {"a": layer}}, "phases": {"go": {"record": "a.x", **phase}}, **top}


def test_exponential_euler_is_exact_for_a_leak_at_any_step(run):
    spec = lone("leak = x / 0.01\ndx/dt = 300 - leak\ndy/dt = 2", {"steps": 2}, dt=0.025)
    spec["phases"]["go"]["record"] = ["a.x", "a.y"]
    results = run(spec | {"method": "exponential_euler"})
    assert_allclose([results["go/a.x"].item(), results["go/a.y"].item()], [3 - 3 * np.exp(-5), 0.1])


def test_runge_kutta_keeps_its_order_with_a_delay(run):
    # x' = -x(t - 1), with silence before t = 0, is a sum of powers.
    def error(dt):
        spec = lone("dx/dt = -late", {"duration": 7}, {"x": 1}, dt=dt, method="rk4")
        loop = {"from": "a.x", "to": "a.late", "weights": "one_to_one", "delay": 1}
        spec["model"]["connections"] = {"loop": loop}
        exact = sum((k - 7) ** k / np.prod(np.arange(1, k + 1)) for k in range(7))
        return abs(run(spec)["go/a.x"].item() - exact)

    assert 15 < error(1 / 16) / error(1 / 32) < 17


def test_a_delayed_stimulus_arrives_late_and_is_waited_for(run, both_engines):
    layers = {"eye": {"kind": "input"}, "a": {"shape": 1, "equations": "x <- late"}}
    feed = {"from": "eye", "to": "a.late", "weights": "one_to_one", "delay": "3 ms"}
    phases = {"go": {"until": "steady", "period": 1, "record": ["a.late", "a.x"]}}
    spec = {"model": {"layers": layers, "connections": {"feed": feed}}, "phases": phases}
    results = run(spec, np.array([[5.0], [7.0]]), engine=both_engines)
    assert_array_equal(results["go/a.late"][:, :4, 0], [[0, 0, 5, 5], [0, 0, 7, 7]])
    assert_array_equal(results["go/a.x"][:, -1, 0], [5, 7])


@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_noise_has_the_predicted_variance(run, both_engines, method):
    spec = lone("dx/dt = -x / 10 + 0.3 * xi", {"duration": 80}, dt=0.5, method=method)
    spec["model"]["layers"]["a"]["shape"] = 20_000
    variance = run(spec, engine=both_engines)["go/a.x"].var()
    assert variance == pytest.approx(0.09 * 5 / (0.975 if method == "euler" else 1), rel=0.03)


def test_noise_that_a_state_multiplies_is_for_euler_alone(run):
    with pytest.raises(InputError, match=r'"rk4" takes only noise'):
        run(lone("size = 2 * x\ndx/dt = size * xi", {"steps": 1}, method="rk4"))


@pytest.mark.parametrize(
    ("equations", "method"),
    [
        ("dx/dt = (1 - x) / 0.7", "euler"),
        ("leak = x / (0.1 + position())\ndx/dt = tanh(x) - leak", "euler"),
        ("0.5 * dx/dt = 1 - x", "rk4"),
    ],
)
def test_a_step_longer_than_a_time_constant_is_refused_beforehand(write, equations, method):
    with pytest.raises(SimulationError, match=r'dt = 1 ms is too large for "x", whose time const'):
        neurosim.validate(write(lone(equations, {"steps": 2}, method=method)))


def stiff(gain, **top):
    spec = lone("dx/dt = (1 - x - gain * tanh(x)) / 10", {"steps": 300}, **top)
    spec["model"]["parameters"] = {"gain": gain}
    return spec


@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_feedback_too_strong_for_the_step_fails_though_it_stays_bounded(run, both_engines, method):
    with pytest.raises(SimulationError, match=r'"x" kept overshooting.*dt = 1 ms'):
        run(stiff(40, method=method), engine=both_engines)


def test_overshoots_that_die_down_are_noted_and_a_short_step_is_not(run):
    assert "overshooting" in run(stiff(17)).notes[0]
    assert not run(stiff(17, dt=0.1)).notes


def test_noise_hides_no_overshoot_and_makes_none(run):
    spec = lone("dx/dt = (-x - gain * tanh(x)) / 10 + 0.1 * xi", {"steps": 2000})
    spec["model"]["parameters"] = {"gain": 5}
    assert not run(spec, np.zeros(200)).notes
    with pytest.raises(SimulationError, match="overshooting"):
        run(spec, overrides={"gain": 40})


@pytest.mark.parametrize(
    ("delay", "message"),
    [(0.7, "0.7 ms is not a whole number of steps"), (1e11, r"need [\d,.]+ GB.*Shorten the delay")],
)
def test_impossible_delays(run, delay, message):
    with pytest.raises(InputError, match=message):
        run(coupled("euler", "one_to_one", delay), np.ones((1, 5)))


@pytest.mark.parametrize("method", ["euler", "rk4"])
@pytest.mark.parametrize("gain", [40, 80, 300])
def test_a_rectifier_does_not_hide_a_step_that_is_too_long(run, method, gain):
    spec = lone("dx/dt = (1 - x - gain * max(x, 0)) / 10", {"steps": 300}, method=method)
    spec["model"]["parameters"] = {"gain": gain}
    with pytest.raises(SimulationError, match="overshooting"):
        run(spec)


def test_a_brief_pulse_of_stiffness_is_seen(run):
    with pytest.raises(SimulationError, match="overshooting"):
        run(lone("dx/dt = (-x + 25 * (100 < t < 113) * (1 - x)) / 10", {"steps": 300}))


def test_a_spiral_that_euler_turns_outwards_is_noted(run):
    spiral = "dx/dt = (-x - 6 * tanh(y)) / 10\ndy/dt = (-y + 6 * tanh(x)) / 10"
    assert "made by the method" in run(lone(spiral, {"steps": 300}, {"x": 0.1})).notes[0]
    assert not run(lone(spiral, {"steps": 300}, {"x": 0.1}, method="rk4")).notes


def test_exponential_euler_is_exact_with_noise_and_gets_no_blame(run):
    spec = lone("dx/dt = 1 - x + xi", {"steps": 20}, dt=10, method="exponential_euler")
    spec["model"]["layers"]["a"]["shape"] = 20_000
    assert run(spec)["go/a.x"].var() == pytest.approx(0.5, rel=0.03)
    assert not run(lone("dx/dt = 1 - x", {"steps": 20}, dt=5, method="exponential_euler")).notes


@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_a_clamp_may_move_and_may_hold_a_state_too_fast_for_dt(run, method):
    phase = {"steps": 20, "period": 1, "clamp": {"a.x": "t / 100"}}
    results = run(lone("dx/dt = -x / 0.01", phase, method=method))
    assert_allclose(results["go/a.x"][0, :, 0], np.arange(1, 21) / 100)


def test_a_train_of_pulses_is_no_overshoot(run):
    assert not run(lone("dx/dt = ((t % 9 < 1) - x) / 2", {"steps": 300})).notes
