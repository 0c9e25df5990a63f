"""What is particular to Brian2: names, its settings, comparing and exporting."""

import ast
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle, assert_agrees
from random_circuits import GROUPS, random_experiment

import neurosim
from neurosim import InputError, Rule, Stimuli
from neurosim.engines.brian2 import names
from neurosim.engines.brian2.engine import quietly

with quietly():
    import brian2

    from neurosim.engines.brian2 import protocol

AWKWARD = [
    "i",
    "j",
    "N",
    "E",
    "e",
    "ms",
    "volt",
    "rate_post",
    "xi_1",
    "lambda",
    "τ",
    "_x",
    "x",
    "w",
    "name",
    "active",
    "int",
    "double",
    "exp",
    "where",
    "t_",
    "inf",
    "phase",
]


def test_any_name_works(run):
    pairs = zip(AWKWARD[1:], AWKWARD, strict=False)
    equations = [
        "di/dt = input + N_pre",
        *(f"{new} <- {old} + 1" for new, old in pairs),
        "rate = phase + values",
    ]
    layers = {"np": {"kind": "input"}, "N": {"from": "np", "equations": "\n".join(equations)}}
    model = {
        "parameters": {"values": 0.5},
        "layers": layers,
        "connections": {"phase": {"from": "np", "to": "N.N_pre", "weights": "one_to_one"}},
    }
    spec = {"model": model, "phases": {"go": {"steps": 30, "record": ["N.rate"]}}}
    lag = len(AWKWARD) - 1
    assert (
        run(spec, np.array([3]), engine="brian2")["go/N.rate"].item() == 6 * (30 - lag) + lag + 0.5
    )


@quietly()
def test_no_attribute_of_a_group_is_ever_a_name():
    group = brian2.NeuronGroup(1, "", codeobj_class=brian2.NumpyCodeObject)
    synapses = brian2.Synapses(group, group, codeobj_class=brian2.NumpyCodeObject)
    synapses.connect(i=0, j=0)
    brian2.Network(group, synapses).run(0 * brian2.ms)
    attributes = {*dir(group), *dir(synapses), *group.variables, *synapses.variables}
    assert {names.Names()(name, name) for name in attributes} & attributes == set()


def leaky_network():
    rng = np.random.default_rng(0)
    weights = {
        "kind": "low_rank",
        "left": rng.normal(size=(8, 2)),
        "right": rng.normal(size=(8, 2)),
    }
    equations = "du/dt = (input - u - back) / 5\nrate = tanh(u)"
    rule = {"equations": "w <- w + 0.01 * where(post > 0, max(pre, w), min(pre, -(2^w)))"}
    model = {
        "layers": {"eye": {"kind": "input"}, "a": {"from": "eye", "equations": equations}},
        "connections": {
            "loop": {"from": "a", "to": "a.back", "weights": weights},
            "feed": {
                "from": "eye",
                "to": "a.input",
                "weights": {"kind": "dense", "file": np.eye(8)},
                "rule": rule,
            },
        },
    }
    phases = {
        "train": {"steps": 2, "learn": ["feed"], "order": "given"},
        "go": {"steps": 20, "record": ["a.rate"]},
    }
    return {"model": model, "phases": phases}, rng.normal(size=(3, 8))


@quietly()
def test_a_users_own_brian2_code_is_left_alone(run):
    brian2.start_scope()
    own = brian2.NeuronGroup(
        1, "dv/dt = 1 / second : 1", method="euler", codeobj_class=brian2.NumpyCodeObject
    )

    def surroundings():
        clock = brian2.defaultclock
        return (
            dict(brian2.prefs),
            clock.dt_,
            clock.t_,
            np.random.get_state()[1].tolist(),
            brian2.get_device(),
        )

    before = surroundings()
    run(*leaky_network(), engine="brian2")
    assert surroundings() == before
    brian2.run(2 * brian2.ms)
    assert own.v[0] == pytest.approx(0.002)


def test_the_network_is_built_once_and_low_rank_weights_stay_so(run, monkeypatch):
    phases, original = [], protocol.Phase.run
    monkeypatch.setattr(
        protocol.Phase, "run", lambda self, *a: phases.append(self) or original(self, *a)
    )
    run(*leaky_network(), engine="brian2")
    sizes = [
        sorted(len(x) for x in phase.network.objects if isinstance(x, brian2.Synapses))
        for phase in phases
    ]
    assert sizes == [[16, 16, 64]] * 2


@pytest.mark.slow
def test_heavy_work_is_compiled_with_the_same_result(run, monkeypatch):
    if protocol.auto_target() is brian2.NumpyCodeObject:
        pytest.skip("there is no C++ compiler")
    monkeypatch.setattr(protocol, "WORTH_COMPILING", 0)
    spec, images = leaky_network()
    assert_agrees(run(spec, images, engine="brian2"), Oracle(spec, images).run())


def run_script(script, **environment):
    """Run it where neurosim cannot be imported."""
    code = "import runpy, sys; sys.modules['neurosim'] = None; "
    code += f"runpy.run_path({str(script)!r}, run_name='__main__')"
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | environment, capture_output=True
    )
    return np.load(script.with_name("results.npz"))


@pytest.mark.parametrize("seed", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_an_exported_script_gives_the_same_numbers(write, tmp_path, seed):
    spec, images = random_experiment(seed)
    layers = spec["model"]["layers"].items()
    spec["phases"]["train"]["record"] += [f"{name}.theta" for name, s in layers if "rule" in s]
    script = neurosim.export(write(spec), tmp_path / "out", Stimuli(images, {"group": GROUPS}))
    expected = Oracle(spec, images).run(GROUPS)
    with run_script(script) as results:
        shared = expected.keys() & results.keys()
        assert {name for name in expected if "weights" not in name} < shared
        for name in shared:
            assert_allclose(results[name], expected[name], atol=1e-9, err_msg=name)


@pytest.mark.slow
def test_it_needs_no_compiler(write, tmp_path):
    spec, images = leaky_network()
    script = neurosim.export(write(spec), tmp_path / "out", images)
    script.write_text(script.read_text().replace("WORTH_COMPILING = 2e8", "WORTH_COMPILING = 0"))
    with run_script(script, CC="false", CXX="false", HOME=str(tmp_path)) as results:
        assert_allclose(results["go/a.rate"], Oracle(spec, images).run()["go/a.rate"], atol=1e-9)


def test_no_text_of_the_users_becomes_code(write, tmp_path):
    attack = '"""\nraise SystemExit("ran")\n"""'
    spec, images = leaky_network()
    spec |= {
        "title": attack,
        "conditions": {attack: {}},
        "phases": {"import-os": spec["phases"]["go"]},
    }
    spec["model"]["description"] = attack
    spec["model"]["layers"]["a"]["equations"] += '  # """ raise SystemExit'
    text = neurosim.export(write(spec), tmp_path / "out", images).read_text()
    assert "SystemExit" not in text
    assert "run_import_os" in [
        node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)
    ]


def test_a_numpy_rule_cannot_be_exported(write, tmp_path):
    @neurosim.register
    class TrialStill(Rule):
        def update(self, w, pre, post):
            return w

    spec, images = leaky_network()
    spec["model"]["connections"]["feed"]["rule"] = {"kind": "trial_still"}
    with pytest.raises(
        InputError, match=r'experiment.yaml:\d+: connection "feed": its rule is NumPy'
    ):
        neurosim.export(write(spec), tmp_path / "out", images)
    assert not (tmp_path / "out").exists()


def test_compare_measures_a_difference_when_there_is_one(write, monkeypatch):
    spec, images = leaky_network()
    agreeing = neurosim.compare(write(spec), images, stimuli=2)
    assert list(agreeing.differences) == ["go/a.rate", "go-course/a.rate", "go-course/a.u"]
    assert max(agreeing.differences.values()) < 1e-12
    assert agreeing.results["brian2"]["go/a.rate"].shape == (2, 8)
    monkeypatch.setitem(protocol.FUNCTIONS, "maximum", protocol.FUNCTIONS["minimum"])
    assert "go/a.rate" in neurosim.compare(write(spec), images).disagreements
    assert agreeing.disagreements == []


def test_the_report_says_what_ran_where(write, tmp_path):
    spec, images = leaky_network()
    spec["model"]["layers"] |= {"flipped": {"kind": "flip", "from": "eye"}}
    spec["model"]["layers"]["a"]["from"] = "flipped"
    results = neurosim.run(write(spec), images, tmp_path / "run", engine="brian2")
    assert results.about["work"][0][1] == {
        "phase": "go",
        "engine": ["a", "feed", "loop"],
        "numpy": ["flipped"],
        "rules": [],
    }
    assert "On the brian2 engine" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    again = neurosim.run(tmp_path / "run" / "experiment.yaml")
    assert again.about["engine"] == "brian2"
    assert_array_equal(again["go/a.rate"], results["go/a.rate"])


SMALL = {"faces": 4, "phases.compete.epochs": 3, "data.resize": [48, 48]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("griniasty", {}),
        ("lfa-kernels", {"modes": 80}),
        ("pose-invariance", SMALL),
        ("pose-invariance-improved", SMALL | {"conditions": {"improved": {}}}),
    ],
)
def test_the_engines_agree_on_shipped_circuits(name, overrides):
    found = neurosim.compare(name, overrides=overrides | {"precision": "double"})
    assert max(found.differences.values()) < 1e-9
