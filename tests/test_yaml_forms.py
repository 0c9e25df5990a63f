"""YAML as people write it runs, saves, loads and runs again, with the right value."""

import numpy as np
import pytest

import neurosim
from neurosim.spec.document import dump, parse
from neurosim.spec.loading import load_study

# Two steps of 5 ms from 0 towards 0.001 × 3² × the stimulus, which is 2.
PLAIN = """\
model:
  parameters: {tau: 10, gain: 0.001}
  layers:
    eye: {kind: input}
    cell:
      from: eye
      equations: |
        du/dt = (gain * 3**2 * input - u) / tau
        rate = u
data: {path: two.npy}
dt: 5
phases:
  go: {duration: 10, record: [cell.rate]}
readouts:
  level: {kind: mean, of: go/cell.rate}
figures: {}
"""
LEVEL = 0.018 * 0.75
NAMES = {"eye": "on", "cell": "off", "go": "no", "gain": "lambda", "tau": "τ"}
NAMES |= {"du/": "dφ/", "- u": "- φ", "= u": "= φ"}
FORMS = {
    "an exponent with no point": {"0.001": "1e-3"},
    "names that YAML or Python keep": NAMES,
    "names that are a word for true": {"eye": "yes", "cell": "y", "go": "n"},
    "units": {"tau: 10": "tau: 0.01 s", "dt: 5": "dt: 5 ms", "duration: 10": "duration: 10ms"},
    "a unit in an equation": {"/ tau": "/ (tau * 0.02 s / 20 ms)"},
    "a caret": {"3**2": "3^2"},
    "comments": {"/ tau": "/ tau  # leak (τ = 1\n        # rate = 5", "dt: 5": "dt: 5  # ms"},
    "tabs that do not indent": {"dt: 5": "dt:\t5\t# ms", "rate = u": "rate\t= u"},
    "equations as a list": {"|\n        du": "\n      - du", "  rate = u": "- rate = u"},
    "anchors and merges": {
        "  go: {": "  short: &short {duration: 5, record: &kept [cell.rate]}\n  go: {<<: *short, ",
        "10, record: [cell.rate]": "10, record: *kept",
    },
    "two merges": {"go: {duration: 10,": "go: {<<: {duration: 10}, <<: {duration: 10},"},
    "a layer in a parameter": {
        "{tau": "{shown: {kind: input}, tau",
        "eye: {kind: input}": "eye: $shown",
    },
    "document marks": {"model:": "%YAML 1.2\n---\nmodel:", "figures: {}": "figures: {}\n..."},
}


def changed(changes):
    text = PLAIN
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    np.save(tmp_path / "two.npy", [[2.0]])
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")


def assert_works(path):
    first = neurosim.run(path, out="run")
    again = neurosim.run("run/experiment.yaml")
    for results in (first, neurosim.load("run"), again):
        assert results.summary == {"level": pytest.approx(LEVEL)}


@pytest.mark.parametrize("form", FORMS)
def test_forms(write, form):
    assert_works(write(changed(FORMS[form])))


def test_odd_names_on_brian2(write):
    assert neurosim.run(write(changed(NAMES)), engine="brian2")[
        "no/off.rate"
    ].item() == pytest.approx(LEVEL)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(tmp_path, encoding):
    (tmp_path / "a.yaml").write_text(changed(NAMES), encoding, newline="\r\n")
    assert_works(tmp_path / "a.yaml")


def test_paths_with_spaces_accents_and_a_tilde(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (folder := tmp_path / "mes données #1").mkdir()
    (tmp_path / "two.npy").rename(tmp_path / "deux é.npy")
    model, rest = changed({"two.npy": "~/deux é.npy"}).split("data:")
    (folder / "le modèle.yaml").write_text(model, "utf-8")
    (folder / "l'essai.yaml").write_text(f"model: le modèle.yaml\ndata:{rest}", "utf-8")
    assert_works("~/mes données #1/l'essai.yaml")


@pytest.mark.parametrize(
    ("identity", "grey"), [("010", 1), ("10", 2), ("no", 3), ("'1.10'", 4), ("true", 5)]
)
def test_an_identity_is_what_was_written(write, tmp_path, identity, grey):
    names = ["010", "10", "no", "1.10", "true", "8", "1.1"]
    stimuli = neurosim.Stimuli(np.arange(1, 8), {"identity": names})
    path = write(changed({"path: two.npy": f"filter: {{identity: {identity}}}"}))
    assert neurosim.run(path, stimuli).summary["level"] == pytest.approx(LEVEL * grey / 2)


def test_a_swept_range_may_read_a_parameter(write):
    path = write(changed({"path: two.npy": "kind: trials"}))
    labels = {"x": {"from": 0, "to": "$tau", "count": 3}}
    results = neurosim.run(path, sweep={"data.labels": [labels]}, workers=1)
    assert results.summary["level"] == pytest.approx(LEVEL * 5 / 2)


def test_a_swept_model_is_saved_by_its_shipped_name():
    study = load_study({"model": "oja", "phases": {}, "sweep": {"model": ["oja", "bcm"]}})
    assert parse(dump(study.tree), "saved")["sweep"] == {"model": ["oja", "bcm"]}
