"""Fixed points, phase planes and measures of curves, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import lambertw

from neurosim import InputError


def analysed(equations, readout, shape=1, labels=None, connections=None, **phase):
    model = {
        "layers": {"a": {"shape": shape, "equations": equations}},
        "connections": connections or {},
    }
    return {
        "model": model,
        "data": {"kind": "trials", "labels": labels or {}},
        "phases": {"go": {"steps": 1, **phase}},
        "readouts": {"it": readout},
    }


def test_a_pitchfork(run):
    spec = analysed(
        "dx/dt = (-x + label(g) * tanh(x)) / 10", {"kind": "fixed_points"}, labels={"g": [0.5, 3]}
    )
    results = run(spec)
    far = brentq(lambda x: 3 * np.tanh(x) - x, 1, 9)
    assert_allclose(results["it.states"][..., 0], [[0, np.nan, np.nan], [-far, 0, far]], atol=1e-9)
    outer = (3 / np.cosh(far) ** 2 - 1) / 10
    assert_allclose(results["it.growth"], [[-0.05, np.nan, np.nan], [outer, 0.2, outer]], rtol=1e-6)
    assert_array_equal(results["it.stable"][1], [1, 0, 1])
    assert results.summary == {"it_count": 2, "it_stable_count": 1.5}


def test_a_linear_network_has_its_matrixs_eigenvalues(run):
    w = np.random.default_rng(0).normal(size=(30, 30)) / 5
    loop = {"loop": {"from": "a", "to": "a.drive", "weights": {"file": w}}}
    spec = analysed(
        "drate/dt = -rate + drive + index() + xi", {"kind": "fixed_points"}, 30, None, loop
    )
    results, leading = run(spec), max(np.linalg.eigvals(w - np.eye(30)), key=lambda x: x.real)
    assert_allclose(results["it.states"][0], [np.linalg.solve(np.eye(30) - w, np.arange(30))])
    assert_allclose(results["it.growth"], leading.real, rtol=1e-6)
    assert_allclose(results["it.frequency"], abs(leading.imag) * 500 / np.pi, atol=1e-4)


def test_a_map_is_stable_within_the_unit_circle(run):
    results = run(
        analysed("x <- label(r) * x * (1 - x)", {"kind": "fixed_points"}, labels={"r": [2.9, 3.1]})
    )
    assert_allclose(results["it.growth"][:, 1], np.log([0.9, 1.1]), rtol=1e-6)


def test_a_delay_counts_in_stability(run):
    loop = {"loop": {"from": "a", "to": "a.late", "weights": "one_to_one", "delay": 2}}
    spec = analysed("drate/dt = 1 - late", {"kind": "fixed_points", "starts": 2}, 1, None, loop)
    results, exponent = run(spec | {"dt": 0.1, "method": "rk4"}), lambertw(-2) / 2
    assert_allclose(results["it.states"], 1)
    assert_allclose(results["it.growth"], exponent.real, rtol=1e-5)
    assert_allclose(results["it.frequency"], exponent.imag * 500 / np.pi, rtol=1e-5)


def test_a_phase_plane(run):
    plane = {"kind": "phase_plane", "x": "a.y", "y": "a.x", "x_range": [-2, 2], "y_range": [-3, 3]}
    results = run(analysed("dx/dt = y\ndy/dt = x - x^3 - y", plane))
    flow = results["it.flow"]
    assert_allclose(flow.sel(state="a.y"), flow["y"] - flow["y"] ** 3 - flow["x"], atol=1e-12)
    saddle = (np.sqrt(5) - 1) / 2
    assert_allclose(results["it.points"], [[0, -1, -0.5], [0, 0, saddle], [0, 1, -0.5]], atol=1e-7)
    assert results.figures["it-flow"].axes[0].get_xlabel() == "a.y"
    with pytest.raises(InputError, match="these come to 3"):
        run(analysed("dx/dt = y\ndy/dt = z\ndz/dt = 1", plane))


def test_tuning_curves_on_a_circle(run):
    equations = "rate = 1 + cos(pi * (label(angle) - 170 * index()) / 90)"
    tuning = {"kind": "tuning", "of": "go/a.rate", "by": "angle", "period": 180}
    labels = {"angle": {"from": 0, "to": 175, "step": 5}, "other": [1, 2]}
    results = run(analysed(equations, tuning, 2, labels, record="a.rate"))
    assert_allclose(results["it.widths"], 90)
    assert_array_equal(results["it.preferred"], [0, 170])


def test_an_oscillation_under_a_ripple(run):
    equations = "rate = 3 + index() * (2 * sin(2 * pi * t / 50) + 0.2 * sin(2 * pi * t / 2.5))"
    readout = {"kind": "oscillation", "of": "go/a.rate", "after": 100}
    spec = analysed(equations, readout, 2, steps=8000, period=0.125, record="a.rate")
    summary = run(spec | {"dt": 0.125}).summary
    assert_allclose([summary["it_period"], summary["it_amplitude"]], [50, 2.2], rtol=0.005)


def test_a_kink_is_as_stable_as_its_worse_side(run):
    results = run(analysed("10 * du/dt = -u + 1.9 * relu(u)", {"kind": "fixed_points"}))
    assert_allclose(results["it.growth"], 0.09)


def test_the_time_is_the_one_at_which_the_stimulus_ended(run):
    spec = analysed("dx/dt = t / 100 - x", {"kind": "fixed_points"}, steps=200, until="t >= 50")
    spec["phases"]["more"] = {"carry": True, "steps": 25, "record": "a.x"}
    assert_allclose(run(spec)["it.states"], 0.75)
