"""Any text gives a spec or a clear error. NEUROSIM_FUZZ multiplies the number of cases."""

import copy
import json
import os
import re
from functools import cache

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_bad_specs import GOOD

import neurosim
from neurosim import InputError, NeurosimError
from neurosim.equations.parser import parse_equations
from neurosim.spec.document import dump, parse
from neurosim.spec.experiment import Experiment, Phase
from neurosim.spec.model import ConnectionSpec, LayerSpec, RuleSpec


def cases(count):
    return settings(
        max_examples=count * int(os.environ.get("NEUROSIM_FUZZ", 1)),
        suppress_health_check=list(HealthCheck),
    )


def assert_valid_or_refused(experiment, **options):
    try:
        neurosim.validate(experiment, **options)
    except NeurosimError as error:
        assert error.where, error
        assert len(str(error)) < 2000


def joined(pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(), max_size=20).map("".join)


PRINTABLE = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=5)
WORDS = st.sampled_from(
    "|1e3|true|~|<<|010|.inf|a.b|$tau|x = 1\n y|steady|é: #|~x|1/0|\u2028|\ufeff|t|w".split("|")
)
KEYS = st.sampled_from(
    [
        x
        for spec in (Experiment, Phase, LayerSpec, ConnectionSpec, RuleSpec)
        for x in spec.setting_names()
    ]
    + ["conditions", "parameters", "sweep", "filter", "split", "step", "samples", "paired"]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([-1, 0, 1, 3, 0.5, 1e-300, 1e18, 2**63, float("inf")])
    | WORDS
    | PRINTABLE,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | WORDS, inner, max_size=2),
    max_leaves=4,
)


@cases(100)
@given(VALUES)
def test_values_survive_a_trip_through_yaml(value):
    assert parse(dump({"key": value}), "text") == {"key": value}


@cases(100)
@given(joined([*"xy1.e+-*/^(),=<>#\n ²\0", "d", "/dt", "<-", "max", " and ", "not ", " ms", "λ"]))
def test_any_text_as_equations(text):
    for candidate in (text, f"x = {text}", f"{text} dx/dt = 1"):
        try:
            assert all(equation.target in candidate for equation in parse_equations(candidate))
        except InputError as error:
            assert re.search("cannot read|two equations", str(error))


YAML = [*"\t\n\r:-[]{},&*!|>'\"#%?\\ ", "&a ", "*a", "<<: ", "---\n", "!!python/name:os.system "]


@cases(100)
@given(joined(YAML), st.integers(0, len(GOOD)), st.integers(0, 20))
def test_any_text_in_a_file(tmp_path, text, start, length):
    plain = GOOD.replace("dense, file: w.npy", "zeros").replace("path: drives.npy", "resize: 4")
    text = plain[:start] + text + plain[start + length :]
    (tmp_path / "a.yaml").write_bytes(text.encode(errors="surrogatepass"))
    try:
        neurosim.validate(tmp_path / "a.yaml")
    except InputError as error:
        assert "a.yaml" in str(error)


FUNCTIONS = "exp max where relu clip sum winners choose index uniform label - not".split()
EXPRESSIONS = st.recursive(
    st.sampled_from("u rate drive gain w pre post a.u t dt xi 0 1 2 1e308".split()),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/%^<", "and"]), inner)
        | st.builds(
            "{}({})".format,
            st.sampled_from(FUNCTIONS),
            st.lists(inner | inner.map("k={}".format), max_size=3).map(", ".join),
        )
    ),
    max_leaves=5,
)
CIRCUIT = """
model:
  parameters: {gain: 1}
  layers: {a: {shape: 2, equations: "du/dt = drive - gain * u\\nrate = u"}}
  connections: {back: {from: a, to: a.drive, weights: zeros, rule: oja}}
phases: {go: {steps: 2, learn: back, record: a.rate}}
"""
SLOTS = {
    "gain": "{}",
    "model.layers.a.equations": "du/dt = drive + {}\nrate = u",
    "model.layers.a.initial.u": "{}",
    "model.connections.back.rule": {"equations": "w <- {}"},
    "model.connections.back.weights": {"kind": "distance", "value": "{}"},
    "model.require": "{}",
    "phases.go.until": "{}",
    "phases.go.clamp": {"a.u": "{}"},
    "expect": "{} > 0",
}


@cases(100)
@given(
    st.sampled_from(list(SLOTS)),
    EXPRESSIONS,
    st.sampled_from(["euler", "exponential_euler", "rk4"]),
)
def test_any_expression_anywhere(key, expression, method):
    value = json.loads(json.dumps(SLOTS[key]).replace("{}", expression))
    assert_valid_or_refused(parse(CIRCUIT, "circuit"), overrides={key: value, "method": method})


# Those that are quick to check, and between them use most of the language.
SHIPPED = "bcm decision delayed-inhibition foldiak-trace ring-model wilson-cowan".split()


@cache
def shipped(name):
    return neurosim.read(name)


def places(value):
    steps = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for step in steps:
        yield value, step
        yield from places(value[step])


@cases(100)
@given(st.sampled_from(SHIPPED), st.data())
def test_any_change_to_a_shipped_experiment(name, data):
    spec = copy.deepcopy(shipped(name))
    everywhere = list(places(spec))
    place = st.integers(0, len(everywhere) - 1).map(everywhere.__getitem__)
    parent, step = data.draw(place)
    value = data.draw(VALUES | place.map(lambda other: copy.deepcopy(other[0][other[1]])))
    change = data.draw(st.sampled_from(["replace", "replace", "remove", "add"]))
    if change == "remove":
        del parent[step]
    else:
        parent[data.draw(KEYS) if change == "add" and isinstance(parent, dict) else step] = value
    assert_valid_or_refused(spec)
