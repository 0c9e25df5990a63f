"""Each mistake gets one message, with the file, the line and a way out."""

import re

import numpy as np
import pytest

import neurosim
from neurosim import InputError
from neurosim.spec.document import read

GOOD = """\
model:
  parameters: {tau: 10, theta: 2}
  require: tau > 0
  layers:
    retina: {kind: input}
    cortex:
      shape: 4
      equations: |
        du/dt = (-u + drive - inhibition) / tau
        rate = max(u - theta, 0)
      initial: {u: 0}
  connections:
    feed: {from: retina, to: cortex.drive, weights: {kind: one_to_one}}
    lateral:
      from: cortex
      to: cortex.inhibition
      weights: {kind: dense, file: w.npy}
      rule: {equations: "w <- w + post * pre"}
data: {path: drives.npy}
dt: 0.5
phases:
  settle:
    duration: 10
    record: [cortex.rate]
readouts:
  level: {kind: mean, of: settle/cortex.rate}
expect: [level > 0]
figures:
  rates: {kind: images, of: settle/cortex.rate}
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.save(tmp_path / "w.npy", np.eye(4))
    np.save(tmp_path / "wide.npy", np.ones((4, 5)))
    np.save(tmp_path / "nan.npy", np.full((4, 4), np.nan))
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "drives.npy", np.full((3, 4), 5))


MISTAKES = [
    (
        "u - theta",
        "u - thta",
        10,
        'layer "cortex": "thta" is not a parameter, a variable or an input. Did you mean "theta"?',
    ),
    ("max(u", "mxa(u", 10, 'Did you mean "max"?'),
    ("max(u - theta, 0)", "winners(u, pools=3)", 10, "4 units do not divide into 3"),
    ("max(u - theta, 0)", "winners(u, k=5)", 10, "cannot pick 5 winners"),
    ("max(u - theta, 0)", "u - inhibition", 10, "cortex.rate → cortex.inhibition"),
    ("rate = max", "tau = 1\n        rate = max", 10, "both a parameter and a variable"),
    ("rate = max", "t = 1\n        rate = max", 10, "is the time"),
    ("rate = max", "out = max", 15, 'has no variable "rate"'),
    ("shape: 4", "shap: 4", 7, 'Did you mean "shape"?'),
    ("shape: 4", "shape: 0", 7, "above 0"),
    ("shape: 4", "shape: retna", 7, 'Did you mean "retina"?'),
    ("shape: 4", "shape: $unit", 7, '"$unit" is not a parameter'),
    ("shape: 4", "shape: 5", 13, "must be 5 × 4"),
    ("{u: 0}", "{rate: 0}", 11, "not a state"),
    ("{u: 0}", "{u: wide.npy}", 11, "4 × 5, but must be 4"),
    ("kind: input", "kind: inptu", 5, 'Did you mean "input"?'),
    ("one_to_one", "one_to_on", 13, 'Did you mean "one_to_one"?'),
    ("{kind: one_to_one}", "{kind: normal, sd: -1}", 13, '"sd" must be greater than or equal to 0'),
    ("from: retina", "from: retna", 13, 'Did you mean "retina"?'),
    ("cortex.drive", "cortex", 13, '"cortex.drive"'),
    ("cortex.drive", "cortex.drvie", 9, "experiment.yaml:13"),
    ("+ drive", "", 13, 'nothing reads the input "cortex.drive"'),
    ("+ drive", "+ drive + bias", 9, "to: cortex.bias"),
    ("file: w.npy", "file: wide.npy", 17, "4 × 5"),
    ("file: w.npy", "file: w.npz", 17, 'Did you mean "w.npy"?'),
    ("file: w.npy", "file: nan.npy", 17, "holds nan"),
    ("file: w.npy", "file: objects.npy", 17, "never loaded"),
    ("dense, file: w.npy", "low_rank, left: w.npy, right: w.npy", 18, "must be dense"),
    ("post * pre", "post.v * pre", 18, 'Did you mean "post.u"?'),
    ("tau: 10", "tau: -1", 2, "needs tau > 0, but tau is -1"),
    ("tau: 10", "tau: $tau", 2, "defined by each other"),
    ("theta: 2", "theta: two", 2, "must be a number"),
    ("dt: 0.5", "dt: -1", 20, '"dt" must be greater than 0, not -1'),
    ("dt: 0.5", "dt: 3", 23, "Try 9 ms"),
    ("dt: 0.5", "precision: singel", 20, 'Did you mean "single"?'),
    ("dt: 0.5", "dt: 0.5\ndt: 1", 21, 'duplicate key "dt"'),
    ("dt: 0.5", "dt: !!python/object/apply:os.getcwd []", 20, "not allowed"),
    ("dt: 0.5", "parameters: {teta: 1}", 20, 'Did you mean "theta"?'),
    ("dt: 0.5", "conditions: {low: {teta: 1}}", 20, 'Did you mean "theta"?'),
    ("dt: 0.5", "dt: &a [*a]", 20, 'no anchor "&a"'),
    ("dt: 0.5", "dt: {<<: 1}", 20, "mappings only"),
    ("dt: 0.5", 'title: "\\e[2J"', 20, r'"\x1b[2J" holds a control character'),
    ("dt: 0.5", "title: \x07", 20, "control characters"),
    ("{kind: one_to_one}", "''", 13, '"kind" is missing'),
    ("path: drives.npy", "kind: trials, labels: {x: [1, [2]]}", 19, "a number or text"),
    ("dense, file: w.npy", "distance, value: relu(dt + 1)", 17, "cannot depend on time"),
    ("path: drives.npy", "resize: [1e9, 1e9]", 19, "cannot fit in memory"),
    ("path: drives.npy", "kind: trials, repeats: 1e12", 19, "trials would need"),
    ("dt: 0.5", "conditions: {c: {}}\nsweep: {conditions.c: [null]}", 21, "cannot remove"),
    ("dt: 0.5", "seeds: 2\nseed: 9223372036854775807", 21, "2^63"),
    ("[cortex.rate]", "{of: cortex.u, units: [[]]}", 24, '"units" is a list'),
    ("path: drives.npy", "kind: patterns, count: 1e18", 19, "patterns would need"),
    ("dense, file: w.npy", "distance, value: d, extent: 1e300", 17, "too large"),
    ("phases:", "phase:", 21, 'Did you mean "phases"?'),
    ("    duration", "\tduration", 23, "a tab"),
    ("duration: 10", "order: given", 22, 'needs "duration"'),
    ("duration: 10", "until: cortex.rate > 1", 23, "max(…)"),
    ("duration: 10", "until: max(rate) > 1", 23, 'Did you mean "cortex.rate"?'),
    ("duration: 10", "until: stedy", 23, 'Did you mean "steady"?'),
    ("duration: 10", "duration: 10\n    learn: [feed]", 24, 'Give it a "rule"'),
    ("duration: 10", "duration: 10\n    stimuli: test", 24, 'Add "split"'),
    ("duration: 10", "duration: 1e11\n    period: 1", 25, "GB"),
    ("[cortex.rate]", "[cortex.rat]", 24, 'Did you mean "cortex.rate"?'),
    ("mean, of: settle/", "mean, of: setle/", 26, 'Did you mean "settle/cortex.rate"?'),
    ("[level > 0]", "[levl > 0]", 27, 'Did you mean "level"?'),
    ("[level > 0]", "[level]", 27, "must compare"),
    ("images, of: settle/cortex.rate", "images, of: settle/cortex.u", 29, "no result"),
    ("images, of:", "curves, along: unti, of:", 29, 'no dimension "unti". Did you mean "unit"?'),
    ("images, of:", "curves, along: time, of:", 29, 'no dimension "time"'),
    ("images, of: settle/cortex.rate", "sweep, of: level, along: tau", 29, 'no dimension "tau"'),
    ("  rates:", "  ../rates:", 29, "not a name"),
]


def test_the_starting_point_is_valid(write):
    assert neurosim.run(write(GOOD)).claims[0].holds


@pytest.mark.parametrize(("old", "new", "line", "words"), MISTAKES, ids=str)
def test_mistakes(write, old, new, line, words):
    assert old in GOOD
    with pytest.raises(InputError) as caught:
        neurosim.validate(write(GOOD.replace(old, new)))
    assert re.match(rf"\S*experiment.yaml:{line}: ", str(caught.value))
    assert words in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("tua", 1, 'Did you mean "tau"?'),
        ("model.parameters.tua", 1, 'Did you mean "tau"?'),
        ("phases.setle.duration", 1, 'Did you mean "settle"?'),
        ("phases.settle.duratoin", 1, 'Did you mean "duration"?'),
        ("layers.cortex.shape", 4, 'Did you mean "model.layers.cortex.shape"?'),
        ("tau", 0, "needs tau > 0"),
        ("dt", "fast", "must be a valid number"),
    ],
)
def test_mistaken_overrides(write, key, value, words):
    with pytest.raises(InputError, match=f"^--set {key}: .*{re.escape(words)}"):
        neurosim.validate(write(GOOD), overrides={key: value})


@pytest.mark.parametrize("name", "τηλσβγ")
def test_a_short_file_with_one_greek_letter(write, name):
    assert read(write(f"parameters: {{{name}: 10}}")) == {"parameters": {name: 10}}
