"""A small study, and a plugin that notes each point that runs."""

from pathlib import Path

import numpy as np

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


def make_study(tmp_path, monkeypatch):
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
