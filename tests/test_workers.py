"""Running points in other processes, and going on after a stop."""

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
from numpy.testing import assert_array_equal
from sweeping import EXPERIMENT, PLUGIN, assert_same, calls, logged, make_study

import neurosim
from neurosim import InputError, NeurosimError
from neurosim.results import points

study = pytest.fixture(make_study, name="study")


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


def test_stages_that_points_share_run_once_in_each_process(study, tmp_path):
    log = tmp_path / "stages"

    def note(stage):
        with log.open("a") as file:
            print(stage, os.getpid(), file=file)

    class Counted(neurosim.Source):
        def load(self, size):
            note("load")
            return neurosim.Stimuli(np.ones((2, 2)))

    class Filter(neurosim.Layer):
        def transform(self, values, fitted):
            note("filter")
            return values

    overrides = {
        "data.kind": "counted",
        "model.layers.filtered": {"kind": "filter", "from": "eye"},
        "model.connections.feed.from": "filtered",
    }
    sweep = {"tau": range(2, 10), "seed": [0, 1]}
    neurosim.run(study, sweep=sweep, overrides=overrides, plugins=[Counted, Filter], workers=2)
    lines = log.read_text().splitlines()
    assert len(lines) == len(set(lines))
    assert {line.split()[0] for line in lines} == {"load", "filter"}
