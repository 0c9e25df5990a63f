"""Put-off updates, shared passes over sparse weights and Fourier transforms, each one forced."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose
from oracle import Oracle, assert_agrees
from random_circuits import GROUPS, random_experiment

from neurosim import SimulationError, Stimuli
from neurosim.engines.native import channels, deferring, driver, kernel, synapses
from neurosim.engines.native.worker import Worker

ALONE_OR_IN_TEAM = pytest.mark.parametrize("in_team", [False, True], ids=["alone", "team"])


@pytest.fixture
def workers(monkeypatch, request, in_team):
    if in_team:
        request.getfixturevalue("teams")
    seen, advance = {}, Worker.advance
    monkeypatch.setattr(Worker, "advance", lambda w, n: advance(seen.setdefault(w, w), n))
    return seen


def defers(workers):
    return any(worker.common.kernel.moments & driver.CATCH_UP for worker in workers)


@ALONE_OR_IN_TEAM
@pytest.mark.parametrize(
    "seed", [0, 1, 3, *(pytest.param(n, marks=pytest.mark.slow) for n in (4, 6, 7))]
)
def test_updates_that_are_put_off_in_random_circuits(run, monkeypatch, workers, seed):
    monkeypatch.setattr(deferring, "MANY_WEIGHTS", 0)
    monkeypatch.setattr(kernel, "PIECE_LINES", 150)
    spec, images = random_experiment(seed)
    assert_agrees(run(spec, Stimuli(images, {"group": GROUPS})), Oracle(spec, images).run(GROUPS))
    assert defers(workers) and any(len(worker.common.kernel.pieces) > 1 for worker in workers)


def hebbian(rule="w <- w + 0.01 * post * (pre - post * w)", **phase):
    back = {"from": "a", "to": "b.echo", "weights": {"kind": "transpose", "of": "feed"}}
    feed = {"from": "eye", "to": "a.drive", "weights": "normal", "rule": {"equations": rule}}
    layers = {
        "eye": {"kind": "input"},
        "a": {"shape": 11, "equations": "drate/dt = (drive / 9 - rate) / 3"},
        "b": {"shape": "eye", "equations": "rate <- echo"},
    }
    return {
        "model": {"layers": layers, "connections": {"feed": feed, "back": back}},
        "phases": {"go": {"steps": 3, "epochs": 4, "learn": "feed", **phase}},
    }


@ALONE_OR_IN_TEAM
def test_whatever_reads_the_weights_finds_them_updated(run, monkeypatch, workers):
    rule = "w <- w + 0.01 * post * pre - 0.1 * mean(w) + e\ne <- 0.5 * e + 0.001 * post"
    spec = hebbian(rule, record=["b.rate", {"of": "feed.weights", "period": 5}])
    images = np.random.default_rng(0).normal(size=(5, 23))
    at_once = {name: array.values for name, array in run(spec, images).items()}
    assert not defers(workers)
    monkeypatch.setattr(deferring, "MANY_WEIGHTS", 0)
    assert_agrees(run(spec, images), at_once, 1e-12)
    assert defers(workers)


@pytest.mark.parametrize("steps", [3, 10])
def test_a_put_off_update_diverges_where_it_was_due(run, monkeypatch, steps):
    spec, messages = hebbian("w <- w * 1000 + 0 * post", steps=steps, epochs=1), []
    spec["model"]["layers"]["a"]["equations"] = "rate <- tanh(drive)"
    for threshold in (10**9, 0):
        monkeypatch.setattr(deferring, "MANY_WEIGHTS", threshold)
        with pytest.raises(SimulationError, match='"w" diverged') as caught:
            run(spec, np.ones((5 if steps == 3 else 1, 23)))
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def sparse_loop(delay):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(50, 50)) * (rng.random((50, 50)) < 0.25) / 3
    loop = {"from": "a", "to": "a.late", "weights": {"kind": "sparse", "file": matrix}}
    equations = "dx/dt = (input + late - x) / 4\nrate = tanh(x)"
    layers = {"eye": {"kind": "input"}, "a": {"from": "eye", "equations": equations}}
    model = {"layers": layers, "connections": {"loop": loop | {"delay": delay}}}
    return matrix, {
        "model": model,
        "phases": {"go": {"steps": 29, "period": 3, "record": "a.late"}},
    }


@ALONE_OR_IN_TEAM
@pytest.mark.parametrize(
    ("delay", "precision"), [(0, "double"), (2, "double"), (7, "double"), (19, "single")]
)
def test_one_pass_over_synapses_serves_several_stimuli_or_steps(run, workers, delay, precision):
    matrix, spec = sparse_loop(delay)
    images = np.random.default_rng(1).normal(size=(9, 50))
    rates, x = np.zeros((30 + delay, 9, 50)), np.zeros((9, 50))
    for step in range(29):
        x += (images + rates[step] @ matrix.T - x) / 4
        rates[step + 1 + delay] = np.tanh(x)
    found = run(spec | {"precision": precision}, images)["go/a.late"].values.swapaxes(0, 1)
    assert_allclose(found, rates[3:30:3] @ matrix.T, atol=1e-12 if precision == "double" else 1e-5)
    for worker in workers:
        # Each lane holds some step's rates: other stimuli's, or those that come next.
        lanes = worker.channels["loop.w"].arrays[0][synapses.SOURCE_LANES].T[: delay or None]
        held = [np.abs(rates[20:] - lane).max(axis=2) for lane in lanes]
        assert all(errors.min() < 1e-5 for errors in held)
        steps = [errors.min(axis=1).argmin() for errors in held]
        assert set(np.diff(steps)) == {int(delay > 0)}


@ALONE_OR_IN_TEAM
@pytest.mark.parametrize(
    ("grid", "offsets", "wrap", "precision"),
    [
        ((16, 32), (5, 3), (True, True), "double"),
        ((30, 21), (7, 9), (True, False), "single"),
        ((17, 19), (17, 5), (True, True), "double"),
        ((1, 143), (1, 11), (False, True), "double"),
        ((37,), (9,), (False,), "double"),
        ((3, 4, 5), (3, 3, 3), (True, False, True), "double"),
    ],
)
def test_convolution_by_transforms(
    run, monkeypatch, workers, in_team, grid, offsets, wrap, precision
):
    if in_team and len(grid) > 2:
        pytest.skip("SciPy does these, and never in a team")
    monkeypatch.setattr(channels, "SMALL_MATRIX", 0)
    rng = np.random.default_rng(0)
    channel_count = 1 + (len(grid) == 2 and grid[0] > 16)
    kernel = rng.normal(size=(channel_count, channel_count, *offsets))
    images = rng.normal(size=(3, channel_count, *grid))
    weights = {"kind": "convolution", "kernel": kernel, "wrap": list(wrap)}
    layers = {
        "eye": {"kind": "input"},
        "late": {"from": "eye", "equations": "rate <- input"},
        "a": {"shape": "eye", "equations": "rate = drive"},
    }
    model = {
        "layers": layers,
        "connections": {"c": {"from": "late", "to": "a.drive", "weights": weights}},
    }
    spec = {
        "model": model,
        "precision": precision,
        "phases": {"go": {"steps": 1, "record": "a.rate"}},
    }
    padded = images
    for axis, (size, wraps) in enumerate(zip(offsets, wrap, strict=True), 2):
        widths = [(size // 2 * (axis == x),) * 2 for x in range(images.ndim)]
        padded = np.pad(padded, widths, "wrap" if wraps else "constant")
    expected = [[scipy.signal.correlate(x, own, "valid")[0] for own in kernel] for x in padded]
    assert_allclose(
        run(spec, images)["go/a.rate"], expected, atol=1e-11 if precision == "double" else 1e-4
    )


@pytest.mark.slow
def test_the_other_width_of_vectors():
    """Processors with and without AVX-512 get other layouts, and LLVM can run either on both."""
    tests = [Path(__file__), Path(__file__).with_name("test_engine.py")]
    script = (
        "import sys, pytest, neurosim.compiler.machine as m; m.VECTOR_BYTES = 96 - m.VECTOR_BYTES;"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    chosen = "sending_path or columns or one_pass or transforms"
    subprocess.run(
        [sys.executable, "-c", script, "-q", "-n", "0", "-k", chosen, *tests], check=True
    )
