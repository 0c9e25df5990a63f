"""Sweeps: their table, their workers, and going on after a stop."""

import csv
import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import sem, t

import neurosim
from neurosim import InputError, NeurosimError, SimulationError
from neurosim.results import points

EXPERIMENT = """\
model:
  parameters: {tau: 10, gain: 1, noise: 0, loop: 0}
  layers:
    eye: {kind: input}
    a: {shape: 3, equations: "drate/dt = (gain * drive - rate + loop * rate^2) / tau + noise * xi"}
  connections:
    feed: {from: eye, to: a.drive, weights: {file: w.npy}, rule: oja}
data: {path: data.npy}
phases:
  go: {steps: 20, record: [a.rate]}
readouts:
  level: {kind: mean, of: go/a.rate}
figures: {}
"""
# Notes each call in a file, and takes its time.
PLUGIN = """\
import os, time
import neurosim


class Logged(neurosim.Readout):
    log: str
    pause: float = 0

    def measure(self, recordings):
        time.sleep(self.pause)
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        return recordings["go/a.rate"].max()
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    (folder := tmp_path / "client").mkdir()
    monkeypatch.chdir(folder)
    np.save("w.npy", np.full((3, 2), 0.5))
    np.save("data.npy", np.ones((2, 2)))
    Path("logged.py").write_text(PLUGIN)
    Path("study.yaml").write_text(EXPERIMENT)
    return "study.yaml"


def logged(tmp_path, pause=0):
    return {
        "readouts.top": {"kind": "logged", "log": str(tmp_path / "log"), "pause": pause},
        "noise": 0.1,
    }


def calls(tmp_path):
    return (tmp_path / "log").read_text().split() if (tmp_path / "log").exists() else []


def assert_same(a, b):
    assert list(a) == list(b)
    for name in a:
        assert a[name].identical(b[name]), name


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


def test_workers_change_no_number_and_a_longer_sweep_runs_only_what_is_new(study, tmp_path):
    options = {"overrides": logged(tmp_path), "plugins": "logged.py"}
    neurosim.run(study, sweep={"tau": [5, 10]}, workers=1, out="run", **options)
    longer = {"tau": [2, 5, 10.0, 20], "seed": [0, 1]}
    results = neurosim.run(study, sweep=longer, workers=2, out="run", **options)
    assert len(calls(tmp_path)) == 8 and str(os.getpid()) not in calls(tmp_path)[2:]
    assert_same(results, neurosim.run(study, sweep=longer, workers=1, **options))
    with pytest.raises(InputError, match="it has points that this one lacks"):
        neurosim.run(study, sweep={"tau": [5]}, out="run", **options)
    neurosim.run(study, sweep={"tau": [5]}, out="run", overwrite=True, **options)
    assert len(calls(tmp_path)) == 17 and len(list(Path("run/points").iterdir())) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: np.save("data.npy", np.zeros((2, 2))), r'the data ".*data.npy" has changed'),
        (lambda: np.save("w.npy", np.ones((3, 2))), r'the file ".*w.npy" has changed'),
        (lambda: Path("logged.py").write_text(PLUGIN.replace("max", "min")), 'plugin "logged"'),
        (lambda: Path("study.yaml").write_text(EXPERIMENT + "dt: 0.5"), 'setting "dt" has changed'),
    ],
)
def test_going_on_is_refused_after_a_change(study, tmp_path, change, message):
    options = {"overrides": logged(tmp_path), "plugins": "logged.py", "workers": 1, "out": "run"}
    first = neurosim.run(study, sweep={"tau": [5]}, **options)
    change()
    with pytest.raises(InputError, match=message):
        neurosim.run(study, sweep={"tau": [5, 10]}, **options)
    assert_same(first, neurosim.load("run"))


def test_two_runs_cannot_share_a_folder(study):
    Path("run/.unfinished").mkdir(parents=True)
    with FileLock("run/.unfinished/lock"), pytest.raises(InputError, match="another run is going"):
        neurosim.run(study, sweep={"tau": [5]}, out="run", overwrite=True)


def test_finished_points_outlast_a_full_disk_and_a_torn_file(study, tmp_path, monkeypatch):
    options = {"overrides": logged(tmp_path) | {"seeds": 5}, "plugins": "logged.py"}
    write = points._write

    def filling(path, result):
        if len(calls(tmp_path)) > 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, result)

    with monkeypatch.context() as patch, pytest.raises(NeurosimError, match="No space left"):
        patch.setattr(points, "_write", filling)
        neurosim.run(study, out="run", **options)
    torn = next(Path("run/.unfinished/points").iterdir())
    torn.write_bytes(torn.read_bytes()[:-5])
    results = neurosim.run(study, out="run", **options)
    assert len(calls(tmp_path)) == 4 + 3
    assert_same(results, neurosim.run(study, **options))


def start(study, tmp_path, *more):
    settings = [
        x for k, v in logged(tmp_path, 0.03).items() for x in ("--set", f"{k}={json.dumps(v)}")
    ]
    line = ["run", study, "--plugin", "logged.py", "--sweep", "tau=2:61:1", *settings, *more]
    return subprocess.Popen(
        [sys.executable, "-m", "neurosim", *line],
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def unbroken(study, tmp_path):
    sweep = {"tau": range(2, 62)}
    return neurosim.run(
        study, sweep=sweep, overrides=logged(tmp_path), plugins="logged.py", workers=1
    )


def test_after_ctrl_c_the_same_command_goes_on(study, tmp_path):
    process = start(study, tmp_path, "--workers", "2")
    wait_for(lambda: len(calls(tmp_path)) > 10)
    os.killpg(process.pid, signal.SIGINT)
    complaint = process.communicate()[1]
    assert "finished points are kept in runs/study." in complaint and "Traceback" not in complaint
    assert start(study, tmp_path, "--workers", "1").communicate()[1] == ""
    assert len(calls(tmp_path)) < 66 and [*Path("runs").iterdir()] == [Path("runs/study")]
    assert_same(neurosim.load("runs/study"), unbroken(study, tmp_path))


@pytest.mark.slow
def test_killed_at_twenty_random_moments_it_ends_as_an_unbroken_run(study, tmp_path):
    rng = random.Random(0)
    for kill in range(20):
        process, before = (
            start(study, tmp_path, "--out", "run", "--workers", "2" if kill % 5 == 0 else "1"),
            len(calls(tmp_path)),
        )
        if kill < 16:
            wait_for(lambda before=before: len(calls(tmp_path)) > before)
            time.sleep(rng.uniform(0, 0.08))
        else:
            # While the results are gathered and moved into place.
            wait_for(
                lambda p=process: Path("run/.unfinished/whole").exists() or p.poll() is not None
            )
            time.sleep(rng.uniform(0, 0.3))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        assert "Traceback" not in process.communicate()[1]
    assert start(study, tmp_path, "--out", "run").communicate()[1] == ""
    assert_same(neurosim.load("run"), unbroken(study, tmp_path))


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, each a process in a folder of its own."""

    def spawn(name, *arguments):
        (folder := tmp_path / f"{name}{len(processes)}").mkdir()
        line = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{name}",
            "--host",
            "127.0.0.1",
            *arguments,
        ]
        line += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL))

    processes, file = [], tmp_path / "scheduler.json"
    try:
        spawn("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            spawn("worker", address, "--nthreads", "1", "--no-nanny")
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_on_dask_with_no_shared_files_and_a_worker_killed(study, tmp_path, cluster):
    address, (_, *workers) = cluster
    expected = unbroken(study, tmp_path)
    (tmp_path / "log").unlink()
    for worker in workers:
        worker.send_signal(signal.SIGSTOP)
    process = start(study, tmp_path, "--out", tmp_path / "run", "--scheduler", address)
    wait_for((tmp_path / "run" / ".unfinished" / "study.json").exists)
    time.sleep(1)
    # By now the client has read its files, and the workers have not begun.
    for name in ("w.npy", "data.npy", "logged.py"):
        Path(name).unlink()
    for worker in workers:
        worker.send_signal(signal.SIGCONT)
    wait_for(lambda: calls(tmp_path) or process.poll() is not None)
    next(worker for worker in workers if str(worker.pid) == calls(tmp_path)[0]).kill()
    assert "Traceback" not in process.communicate(timeout=90)[1]
    assert set(calls(tmp_path)) == {str(worker.pid) for worker in workers}
    assert_same(neurosim.load(tmp_path / "run"), expected)


@pytest.mark.slow
def test_a_scheduler_that_is_lost_gives_a_clear_error_and_points_stay(study, tmp_path, cluster):
    address, (scheduler, *_) = cluster
    process = start(study, tmp_path, "--out", "run", "--scheduler", address)
    wait_for(lambda: len(calls(tmp_path)) > 10)
    scheduler.kill()
    complaint = process.communicate(timeout=90)[1]
    assert "scheduler was lost" in complaint and "Traceback" not in complaint
    complaint = start(study, tmp_path, "--out", "run", "--scheduler", address).communicate()[1]
    assert "cannot reach a Dask scheduler" in complaint and "Traceback" not in complaint
    assert len(list(Path("run/.unfinished/points").iterdir())) > 5


def test_a_sweep_stored_in_format_2_opens_whole_and_its_weights_serve(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("stored") / "format-2", tmp_path / "run")
    results = neurosim.load(folder)
    assert_array_equal(results["test/a.rate"].sel(eta=[1, 2]).squeeze(), [5, 10])
    assert "diverged" in results["sweep/failure"].sel(eta=1e300).item()
    assert "data:image/png" in neurosim.report(folder).read_text(encoding="utf-8")
    changes = {"start_from": {"run": folder, "at": {"eta": 2}}, "phases.train": None, "eta": 0}
    assert neurosim.run(folder / "experiment.yaml", overrides=changes).summary["level"] == 10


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


def test_a_loose_class_is_known_by_what_it_reads_and_may_fail_at_one_point(study):
    steps = {"size": np.ones(1)}

    class Loose(neurosim.Readout):
        def measure(self, recordings):
            return (
                steps["size"][0] / int(recordings.parameters["gain"])
                + 1 // recordings.parameters["gain"]
            )

    options = {"overrides": {"readouts.it": {"kind": "loose"}}, "plugins": Loose, "out": "run"}
    results = neurosim.run(study, sweep={"gain": [0, 2]}, workers=2, **options)
    assert "ZeroDivisionError" in results["sweep/failure"][0].item() and results["it"][1] == 0.5
    neurosim.run(study, sweep={"gain": [0, 2, 3]}, workers=1, **options)
    steps["size"][0] = 2
    with pytest.raises(InputError, match='plugin "loose" has changed'):
        neurosim.run(study, sweep={"gain": [0, 2, 3, 4]}, workers=1, **options)
