"""The ways in for a plugin, what rules can do, and what happens when one is wrong."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from numpy.testing import assert_allclose

import neurosim
from neurosim import InputError, SimulationError, Stimuli
from neurosim.extending import catalogue
from neurosim.extending.hooks import registry
from neurosim.spec.document import read
from neurosim.spec.schema import json_schema

RNG = np.random.default_rng(0)
W, IMAGES = RNG.normal(size=(4, 4)), RNG.normal(size=(6, 4))
STIMULI = Stimuli(IMAGES, {"reward": [1, 0, -1, 2, 0, 1]})
RULE = """\
import neurosim


class Mine(neurosim.Rule):
    eta: float = {eta}
    equations = "w <- w + eta * pre"
"""


def learning(rule, weights=None, **more):
    layers = {
        "eye": {"kind": "input"},
        "a": {"shape": 4, "equations": "rate = tanh(drive)"},
        "teacher": {"from": "eye", "equations": "rate = -input"},
        "critic": {"shape": 1, "equations": "rate = 3 + t"},
    }
    feed = {"from": "eye", "to": "a.drive", "weights": weights or {"file": W}, "rule": rule}
    phase = {"steps": 1, "learn": "feed", "order": "given", "record": "feed.weights"}
    return {
        "model": {"layers": layers, "connections": {"feed": feed | more}},
        "phases": {"go": phase},
    }


def command(*arguments, cwd):
    line = [sys.executable, "-m", "neurosim", *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True)


def test_a_file_is_loaded_only_when_named_and_as_it_is_now(run, both_engines, tmp_path):
    for eta in (1, 2):
        (tmp_path / "mine.py").write_text(RULE.format(eta=eta))
        results = run(learning("mine"), STIMULI, plugins=tmp_path / "mine.py", engine=both_engines)
        assert_allclose(results["go/feed.weights"], W + eta * IMAGES.sum(axis=0))
        with pytest.raises(InputError, match='"mine" is not a kind of rule'):
            run(learning("mine"), STIMULI)


def test_a_file_that_fails_is_named_and_all_else_works(run, tmp_path):
    (tmp_path / "broken.py").write_text("import neurosim\nimport not_there\n")
    plugins = [tmp_path / "broken.py"]
    assert "broken.py failed to load" in run(learning("oja"), STIMULI, plugins=plugins).notes[0]
    with pytest.raises(InputError, match=r"not_there', at line 2 of broken.py"):
        run(learning("mine"), STIMULI, plugins=plugins)


def test_two_plugins_of_one_name_are_both_named(run, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(RULE.format(eta=1))
    with pytest.raises(InputError, match=r"Mine from \S*b.py and Mine from \S*a.py"):
        run(learning("mine"), STIMULI, plugins=[tmp_path / "a.py", tmp_path / "b.py"])


def test_an_exception_shows_the_authors_own_traceback(write, tmp_path):
    source = RULE.format(eta=1).replace(
        'equations = "w <- w + eta * pre"', "def update(self, w, pre, post):\n        return w.nope"
    )
    (tmp_path / "mine.py").write_text(source)
    path = write(learning("mine") | {"data": {"path": IMAGES}})
    done = command("run", path, "--plugin", "mine.py", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith('The rule "mine", from mine.py, failed.')
    assert done.stderr.count("File ") == 1
    assert "return w.nope" in done.stderr and "step 1 of stimulus 0" in done.stderr


class Rewarded(neurosim.Rule):
    reads = {"reward": "label(reward) * critic.rate", "error": "teacher.rate - post"}
    keeps = {"mark": "synapse", "usual": "post"}
    initial = {"usual": 0.5}

    def update(self, w, pre, post, reward, error, mark, usual):
        new = w + 0.01 * reward * mark
        usual *= 0.9
        return {"w": new, "mark": mark / 2 + np.outer(error - usual, pre)}


SAME_IN_EQUATIONS = {
    "equations": """w <- w + 0.01 * label(reward) * critic.rate * mark
        mark <- mark / 2 + (teacher.rate - post - 0.9 * usual) * pre
        usual <- 0.9 * usual""",
    "initial": {"usual": 0.5},
}
BOUNDS = {
    "none": ([], lambda w, old, on: w),
    "clip": ([{"kind": "clip", "low": -0.5, "high": 1}], lambda w, old, on: w.clip(-0.5, 1)),
    "l1": ([{"kind": "l1", "total": 2}], lambda w, old, on: 2 * w / abs(w).sum(1, keepdims=True)),
    "subtractive": (
        ["subtractive"],
        lambda w, old, on: w - (w - old).sum(1, keepdims=True) / on.sum(1, keepdims=True),
    ),
    "no_self, l2": (
        ["no_self", "l2"],
        lambda w, old, on: (
            (x := w - np.diag(np.diag(w))) / np.linalg.norm(x, axis=1, keepdims=True)
        ),
    ),
}


@pytest.mark.parametrize("rule", ["rewarded", SAME_IN_EQUATIONS], ids=["numpy", "equations"])
@pytest.mark.parametrize(
    ("bound", "sparse"),
    [("none", False), ("clip", True), ("l1", False), ("subtractive", True), ("no_self, l2", True)],
)
def test_state_third_factors_and_bounds(run, both_engines, rule, bound, sparse):
    on = np.add.outer(range(4), range(4)) % 3 > 0 if sparse else np.ones((4, 4), bool)
    w, mark, usual = W * on, 0, 0.5
    weights = {"kind": "sparse" if sparse else "dense", "file": w}
    spec = learning(rule, weights, bounds=BOUNDS[bound][0])
    results = run(spec, STIMULI, plugins=Rewarded, engine=both_engines)
    for x, reward in zip(IMAGES, STIMULI.labels["reward"], strict=True):
        usual *= 0.9
        new, mark = (
            w + 0.04 * reward * mark,
            mark / 2 + np.outer(-x - np.tanh(w @ x) - usual, x) * on,
        )
        w = BOUNDS[bound][1](new, w, on) * on
    assert_allclose(results["go/feed.weights"], w, atol=1e-12)
    assert_allclose(results["go/feed.usual"], usual)


def test_bounds_apply_to_a_fit(run):
    spec = learning({"kind": "griniasty", "a": 0}, bounds="no_self")
    expected = IMAGES.T @ IMAGES / 4
    assert_allclose(run(spec, STIMULI)["go/feed.weights"], expected - np.diag(np.diag(expected)))


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ({"w": W, "mark": W[0]}, r'"faulty" returned an array of 4 at step 1 .*"mark" is 4 × 4'),
        ({"w": W, "marks": W}, 'it keeps no "marks"'),
        ({"mark": W}, "returned nothing"),
        ({"w": W, "mark": W * np.nan}, r'"mark" became NaN under the rule "faulty" .*\(step 1\)'),
    ],
)
def test_a_wrong_result_names_the_rule_and_the_step(run, returned, message):
    class Faulty(neurosim.Rule):
        keeps = {"mark": "synapse"}

        def update(self, w, pre, post, mark):
            return returned

    with pytest.raises(SimulationError, match=message):
        run(learning("faulty"), STIMULI, plugins=Faulty)


def test_a_rule_is_the_same_kernel_whoever_wrote_it(run):
    from neurosim.compiler.machine import made_routine

    class Outsider(neurosim.Rule):
        eta: float = 0.01
        equations = "w <- w + eta * post * (pre - post * w)"

    run(learning("oja"), STIMULI)
    compiled = made_routine.cache_info().misses
    run(learning("outsider"), STIMULI, plugins=Outsider)
    assert made_routine.cache_info().misses == compiled


def test_a_new_experiment_runs_on_its_own_copy_of_the_model(tmp_path):
    assert command("new", "experiment", "mine", "--from", "bcm", cwd=tmp_path).returncode == 0
    model = tmp_path / "mine" / "models" / "bcm.yaml"
    model.write_text(model.read_text().replace("shape: 16", "shape: 12"))
    results = neurosim.run(tmp_path / "mine" / "mine.yaml")
    assert results["train/feed.weights"].sizes["pre"] == 12
    again = command("new", "experiment", "mine", "--from", "bcm", cwd=tmp_path)
    assert again.returncode == 2 and "is not empty" in again.stderr


@pytest.mark.parametrize("name", ["../up", "numpy", "oja"])
def test_names_that_a_new_plugin_cannot_have(tmp_path, name):
    assert command("new", "plugin", name, cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())


def test_the_schema_takes_all_shipped_files_and_no_misspelling():
    checker = jsonschema.Draft7Validator(schema := json.loads(json.dumps(json_schema())))
    checker.check_schema(schema)
    for path in [
        *registry().shipped("experiments").values(),
        *registry().shipped("models").values(),
    ]:
        error = jsonschema.exceptions.best_match(checker.iter_errors(read(path)))
        assert error is None, f"{path.name}: {error.json_path}: {error.message}"
    assert checker.is_valid(learning({"kind": "oja", "eta": "$eta"}, "zeros"))
    for rule in ("ojja", {"kind": "oja", "etta": 1}, {"kind": "oja", "eta": "fast"}):
        assert not checker.is_valid(learning(rule, "zeros"))


def test_the_reference_is_current():
    built_in = [
        x for x in catalogue.entries() if x.origin.split(".")[0] in ("neurosim", "neurosim_plugins")
    ]
    page = Path(__file__).parent.parent / "docs" / "reference.md"
    assert page.read_text(encoding="utf-8") == catalogue.reference(built_in), "run: make docs"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def update(self, w, post, pre): return w", "in the order"),
        ("equations = 'w <- w'\n    def fit(self, activity): pass", "equations and fit; keep one"),
        ("equations = 'w <- w'\n    every = 'trial'", 'must be "step" or "stimulus"'),
        ("keeps = ['m']\n    def update(self, w, pre, post): pass", "must have dicts"),
        ("eta = 0.1", 'as in "eta: float = 0.1", at line 2'),
    ],
)
def test_slips_in_a_rule(run, tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"import neurosim\nclass Mine(neurosim.Rule):\n    {body}\n")
    with pytest.raises(InputError, match=message):
        run(learning("mine"), STIMULI, plugins=tmp_path / "mine.py")
