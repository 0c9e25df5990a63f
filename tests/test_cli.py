"""The command, as a user runs it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

LEAKY = """
model:
  parameters: {tau: 10}
  layers:
    eye: {kind: input}
    a: {from: eye, equations: drate/dt = (input - rate) / tau}
phases:
  go: {steps: 100, record: [a.rate]}
readouts:
  level: {kind: mean, of: go/a.rate}
expect: [level > 5]
"""


@pytest.fixture
def command(tmp_path, write):
    write(LEAKY, "leaky.yaml")
    np.save(tmp_path / "ones.npy", np.ones((2, 3)))

    def command(*arguments, python=("-m", "neurosim"), **environment):
        return subprocess.run(
            [sys.executable, *python, *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
        )

    return command


def test_run_prints_its_results_and_never_reuses_a_folder(command, tmp_path):
    for folder, tau in [("leaky", 50), ("leaky-2", 100)]:
        done = command("run", "leaky.yaml", "--data", "ones.npy", "--set", f"tau={tau} ms")
        assert (done.returncode, done.stderr) == (0, "")
        level = 1 - (1 - 1 / tau) ** 100
        assert f"{level:.3g}" in done.stdout
        assert "FAILS  level > 5" in done.stdout
        assert f"runs/{folder}/report.html" in done.stdout
        summary = json.loads((tmp_path / "runs" / folder / "summary.json").read_text())
        assert summary == {"level": pytest.approx(level)}


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("run lfa-kernel", 2, 'Did you mean "lfa-kernels"?'),
        ("run leaky.yaml --set tau", 2, "KEY=VALUE"),
        ("run leaky.yaml --data one.npy", 2, 'Did you mean "ones.npy"?'),
        ("run leaky.yaml --engine nativ", 2, 'Did you mean "native"?'),
        ("run leaky.yaml --out .", 2, "not empty"),
        ("validate lfa-kernels --set modes=5000", 2, "Ask for 1024 or fewer"),
        ("report nowhere", 2, "not a run folder"),
        ("run leaky.yaml --data ones.npy --set tau=0.01", 1, "diverged"),
    ],
)
def test_failures_are_one_line(command, tmp_path, arguments, code, words):
    done = command(*arguments.split())
    assert done.returncode == code
    assert words in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("arguments", ["--help", "list", "validate lfa-network-vs-serial"])
def test_quick_commands_load_no_heavy_library(command, arguments):
    done = command(*arguments.split(), python=("-X", "importtime", "-m", "neurosim"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "numpy" in imported
    assert not imported & {"llvmlite", "scipy", "sklearn", "matplotlib", "xarray", "pandas"}


def test_describe_shows_an_experiments_parameters(command):
    lines = [line.split() for line in command("describe", "pose-invariance").stdout.splitlines()]
    assert ["faces", "20"] in lines and ["lateral_trace", "$trace"] in lines


def test_describe_shows_settings_and_outputs(command):
    lines = [line.split()[:2] for line in command("describe", "serial").stdout.splitlines()]
    assert all(
        line in lines for line in (["points", "required"], ["error", "0"], ["order", "array"])
    )


def test_compare_and_export(command, tmp_path):
    done = command("compare", "leaky.yaml", "--data", "ones.npy")
    assert (done.returncode, done.stderr) == (0, "")
    (row,) = [line.split() for line in done.stdout.splitlines() if "go/a.rate" in line]
    assert float(row[1]) < 1e-12
    assert "s on brian2" in done.stdout
    assert (tmp_path / "runs" / "leaky-compare" / "courses.png").exists()
    done = command("export", "leaky.yaml", "--to", "brian2", "--out", "runs/leaky-compare")
    assert (done.returncode, "not empty" in done.stderr) == (2, True)


def test_data_shows_counts_and_a_sheet(command, tmp_path):
    labels = {"identity": ["[bold]a$", "[bold]a$", "$b^$"], "pose": [0, 15, 0]}
    np.savez(tmp_path / "set.npz", images=np.random.default_rng(0).random((3, 8, 6)), **labels)
    done = command("data", "set.npz")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert "3 stimuli of 8 × 6" in done.stdout
    assert ["[bold]a$", "1", "1"] in lines
    assert ["$b^$", "1", "0"] in lines
    with Image.open(tmp_path / "runs" / "set-sheet.png") as sheet:
        assert np.asarray(sheet).std() > 10


def install(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    (info := folder / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[neurosim]\n{name} = {name}\n")


PLUGIN = '''
import neurosim
class {0}(neurosim.Function):
    """From outside."""
    arguments, formula = ("x",), "x / 2"
@neurosim.hookimpl
def {1}():
    return [{0}]
'''


def test_installed_plugins(command, tmp_path):
    install(tmp_path, "good", PLUGIN.format("Half", "neurosim_kinds"))
    install(tmp_path, "clashing", PLUGIN.format("Relu", "neurosim_kinds"))
    install(tmp_path, "misspelt", PLUGIN.format("Other", "neurosim_kind"))
    install(tmp_path, "broken", "raise RuntimeError('oops')")
    listing = command("list").stdout
    assert "From outside." in listing
    assert "broken (broken) failed to load: RuntimeError: oops" in listing
    assert "unknown hook 'neurosim_kind'" in listing
    change = "model.layers.a.equations=rate = {}(input)"
    assert command("validate", "leaky.yaml", "--set", change.format("half")).returncode == 0
    clash = command("validate", "leaky.yaml", "--set", change.format("relu")).stderr
    assert "Relu from clashing" in clash
    assert "Relu from neurosim_plugins.basics.functions" in clash


def test_kernels_are_kept_on_disk_and_remade_if_damaged(command, tmp_path):
    def written():
        command("run", "leaky.yaml", "--data", "ones.npy", NEUROSIM_CACHE=str(tmp_path / "cache"))
        return {path: path.stat().st_ino for path in (tmp_path / "cache").glob("*.kernel")}

    before = written()
    whole = (damaged := min(before)).read_bytes()
    damaged.write_bytes(whole[:-100])
    assert [path for path, file in written().items() if file != before[path]] == [damaged]
    assert len(before) > 1 and len(damaged.read_bytes()) == len(whole)


def test_a_profile_names_each_stage_and_its_shares_add_up(command):
    done = command("run", "leaky.yaml", "--data", "ones.npy", "--profile", COLUMNS="120")
    for stage in ("phase go: steps", "readout level", "figure go-a-rate-map", "saving"):
        assert stage in done.stdout
    shares = [int(word[:-1]) for word in done.stdout.split() if word.endswith("%")]
    assert abs(sum(shares) - 100) <= len(shares) / 2
