"""The native engine against the plain NumPy loop, on every path that it can take."""

import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from oracle import Oracle, assert_agrees
from random_circuits import GROUPS, random_experiment

from neurosim import SimulationError, Stimuli
from neurosim.compiler.machine import made_routine
from neurosim.engines.native import channels, driver, engine, sending
from neurosim.engines.native.worker import Worker


def sparse_network(form, threshold, units=320, rank=48):
    rng = np.random.default_rng(1)
    basis = np.linalg.qr(rng.normal(size=(units, rank)))[0]
    weights = {"kind": "low_rank", "left": basis * rng.uniform(1, 2, rank), "right": basis}
    if form == "dense":
        weights = {"kind": "dense", "file": weights["left"] @ basis.T}
    equations = (
        "du/dt = (-u + input - 2 * inhibition) / 5\n"
        "rate = sign(u) * max(abs(u) - max(start + slope * t, 0), 0)"
    )
    return {
        "model": {
            "parameters": dict(zip(["start", "slope"], threshold, strict=True)),
            "layers": {"eye": {"kind": "input"}, "net": {"from": "eye", "equations": equations}},
            "connections": {"P": {"from": "net", "to": "net.inhibition", "weights": weights}},
        },
        "phases": {"settle": {"steps": 60, "period": 10, "record": ["net.rate", "net.inhibition"]}},
    }


@pytest.fixture
def workers(monkeypatch):
    """Each worker that runs, with the widths that it chose."""
    seen, choose = {}, Worker.choose_width

    def spy(worker):
        sparse = choose(worker)
        seen.setdefault(worker, set()).add(int(worker.plan[driver.WIDTH]))
        return sparse

    monkeypatch.setattr(Worker, "choose_width", spy)
    monkeypatch.setattr(engine, "SLICE_WORK", 25_000)
    return seen


ACTIVITY = {"sparse": (1.9, 0), "dense": (0, 0), "thickening": (2.5, -0.05), "thinning": (0, 0.05)}


@pytest.mark.parametrize("form", ["low_rank", "dense"])
@pytest.mark.parametrize("activity", ACTIVITY)
@pytest.mark.parametrize("threads", [1, 3])
def test_each_sending_path(run, workers, monkeypatch, form, activity, threads):
    monkeypatch.setenv("NEUROSIM_THREADS", str(threads))
    spec = sparse_network(form, ACTIVITY[activity])
    images = np.random.default_rng(2).normal(size=(21, 320))
    assert_agrees(run(spec, images), Oracle(spec, images).run())
    assert len(workers) == threads
    for worker, widths in workers.items():
        if activity != "sparse" or form == "dense":
            assert (max(widths) > 1) == (activity != "sparse")
        columns = worker.channels["P.w"].tables[0, sending.COLUMNS_USED]
        assert (columns > 0) == (form == "low_rank" and activity != "dense")


def test_columns_stay_within_their_budget(run, workers, monkeypatch):
    monkeypatch.setenv("NEUROSIM_THREADS", "1")
    monkeypatch.setattr(channels, "COLUMN_BYTES", 50 * 320 * 8)
    spec = sparse_network("low_rank", ACTIVITY["sparse"])
    images = np.random.default_rng(2).normal(size=(21, 320))
    results = run(spec, images)
    assert_agrees(results, Oracle(spec, images).run())
    assert (results["settle/net.rate"] != 0).any(["stimulus", "time"]).sum() > 100
    assert [w.channels["P.w"].arrays[0][sending.COLUMNS].shape for w in workers] == [(50, 320)]


def test_single_precision_is_single_throughout(run):
    spec = sparse_network("low_rank", ACTIVITY["thickening"])
    images = np.random.default_rng(2).normal(size=(21, 320))
    results = run(spec | {"precision": "single"}, images)
    assert results["settle/net.rate"].dtype == np.float32
    assert_agrees(results, Oracle(spec, images).run(), 2e-5)


def test_settled_stimuli_leave_the_batch_at_their_own_times(run, workers):
    spec = sparse_network("dense", ACTIVITY["dense"])
    spec["phases"] = {"settle": {"until": "steady", "steps": 500, "record": ["net.rate"]}}
    images = (
        np.random.default_rng(2).normal(size=(150, 320)) * np.geomspace(1e-3, 1e3, 150)[:, None]
    )
    results = run(spec, images)
    assert_agrees(results, Oracle(spec, images).run())
    assert len(np.unique(results["settle/stop_time"])) > 20
    assert results["settle/stopped"].all()


def test_parameters_and_sizes_need_no_new_kernel(run):
    spec = {
        "model": {
            "parameters": {"tau": 3, "units": 4},
            "layers": {"a": {"shape": "$units", "equations": "drate/dt = (2 - rate) / tau"}},
        },
        "phases": {"go": {"steps": 2, "record": ["a.rate"]}},
    }
    run(spec)
    compiled = made_routine.cache_info().misses
    results = run(spec, overrides={"tau": 4, "units": 7, "dt": 2, "phases.go.steps": 3})
    assert made_routine.cache_info().misses == compiled
    np.testing.assert_allclose(results["go/a.rate"], np.full((1, 7), 2 * (1 - 0.5**3)))


def test_a_step_lost_in_rounding_is_not_a_steady_state(run):
    def settled(dt):
        model = {"layers": {"a": {"shape": 1, "equations": "drate/dt = (200 - rate) / 10"}}}
        phases = {"go": {"until": "steady", "duration": 300}}
        return run({"model": model, "phases": phases, "dt": dt, "precision": "single"})

    assert settled(0.1)["go/stopped"].all()
    assert "Single precision" in settled(0.001).notes[0]


@pytest.mark.parametrize("seed", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_a_team_on_random_circuits(run, teams, seed):
    spec, images = random_experiment(seed)
    assert_agrees(run(spec, Stimuli(images, {"group": GROUPS})), Oracle(spec, images).run(GROUPS))
    assert len(teams) > 2


@pytest.mark.parametrize("form", ["low_rank", "dense"])
@pytest.mark.parametrize("activity", ["thickening", "thinning"])
def test_a_team_on_each_sending_path(run, teams, form, activity):
    spec = sparse_network(form, ACTIVITY[activity])
    images = np.random.default_rng(2).normal(size=(6, 320))
    assert_agrees(run(spec, images), Oracle(spec, images).run())
    with pytest.raises(SimulationError, match="diverged"):
        run(spec, images * 1e30)


@pytest.mark.parametrize("weights", [{"kind": "random", "inputs": 5}, "uniform"], ids=str)
def test_a_team_with_delays_noise_bounds_and_a_transpose(run, request, weights):
    equations = "du/dt = (input + late / 9 - echo / 9 - u + xi) / 5\nrate = tanh(u)"
    loop = {"from": "a", "to": "a.late", "weights": weights, "rule": "bcm", "bounds": "l2"}
    back = {"from": "a", "to": "a.echo", "weights": {"kind": "transpose", "of": "loop"}}
    layers = {"eye": {"kind": "input"}, "a": {"from": "eye", "equations": equations}}
    spec = {
        "model": {"layers": layers, "connections": {"loop": loop | {"delay": 3}, "back": back}},
        "phases": {"go": {"steps": 12, "learn": "loop", "record": ["a.rate", "loop.weights"]}},
    }
    images = np.random.default_rng(2).normal(size=(3, 20))
    alone = {name: array.values for name, array in run(spec, images).items()}
    request.getfixturevalue("teams")
    assert_agrees(run(spec, images), alone, 1e-12)


def test_first_runs_on_several_threads_at_once():
    script = """
from concurrent.futures import ThreadPoolExecutor
import neurosim

def settled(gain):
    layers = {"a": {"shape": 3, "equations": "drate/dt = (1 - rate + loop) / 5"}}
    weights = {"kind": "constant", "value": gain / 3}
    loop = {"from": "a", "to": "a.loop", "weights": weights}
    model = {"layers": layers, "connections": {"c": loop}}
    phases = {"go": {"steps": 99_999, "record": "a.rate"}}
    results = neurosim.run({"model": model, "phases": phases})
    return round(float(results["go/a.rate"].mean()) * (1 - gain), 9)

assert list(ThreadPoolExecutor(6).map(settled, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6])) == [1] * 6
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_long_chain_of_definitions_for_each_synapse(run):
    chain = "".join(f"h{n + 1} = h{n} * (1 - h{n})\n" for n in range(300))
    rule = {"equations": f"h0 = pre * post / 2\n{chain}w <- w + h300"}
    model = {
        "layers": {"a": {"shape": 2, "equations": "rate <- 1 + 0 * loop"}},
        "connections": {"c": {"from": "a", "to": "a.loop", "weights": "zeros", "rule": rule}},
    }
    phases = {"go": {"steps": 1, "learn": "c", "record": "c.weights"}}
    expected = reduce(lambda h, _: h * (1 - h), range(300), 0.5)
    np.testing.assert_allclose(run({"model": model, "phases": phases})["go/c.weights"], expected)
