"""The built-in plugins pass the conformance checks, and each check catches what it is for."""

from typing import Annotated

import numpy as np
import pytest
from pydantic import AfterValidator
from shipped import first_uses

import neurosim
from neurosim import testing
from neurosim.extending.hooks import registry
from neurosim.testing import Case

RANDOM = np.random.default_rng(0)
# What each built-in needs, beyond its defaults. Readouts and figures come from shipped experiments.
SETTINGS = {
    "dense": {"values": RANDOM.random((64, 64)).tolist()},
    "sparse": {"values": np.eye(64).tolist()},
    "low_rank": {"left": [1] * 64, "right": [2] * 64},
    "random": {"inputs": 3, "value": "normal(0, 1)"},
    "distance": {"value": "exp(-d)"},
    "local": {"radius": 2},
    "convolution": {"kernel": [[1, 2], [3, 4]]},
    "files": {"path": [[1, 2], [3, 4]]},
    "heads": {"people": 2},
    "patches": {"count": 5},
    "lfa": {"modes": 5},
    "lfa_modes": {"modes": 5},
    "lfa_diagonal": {"modes": 5},
    "gabor": {"wavelengths": [4], "spacing": 2},
}
OF_A_RECORDING = {
    "variance": {"of": "test/cortex.rate"},
    "matrix": {"of": "train/feed.weights"},
}
# It needs the internet, and has a test of its own.
SKIPPED = {"olivetti"}
BUILT_IN = [x for x in registry().classes() if x.__module__.startswith("neurosim_plugins.")]


def case_of(plugin):
    shape = (4, 8, 8) if plugin.kind in ("divisive", "flip") else (8, 8)
    return Case(plugin(**(SETTINGS | OF_A_RECORDING).get(plugin.kind, {})), shape)


@testing.parametrize(
    case_of(plugin)
    for plugin in BUILT_IN
    if plugin.kind not in SKIPPED
    and (plugin.category not in ("readout", "figure") or plugin.kind in OF_A_RECORDING)
)
def test_built_in(case, check):
    check(case)


def test_every_readout_and_figure_is_checked_somewhere():
    kinds = {(x.category, x.kind) for x in BUILT_IN if x.category in ("readout", "figure")}
    assert {kind for _, kind in kinds - first_uses().keys()} <= OF_A_RECORDING.keys()


class Unseeded(neurosim.Weights):
    def build(self, post, pre, rng):
        return neurosim.Dense(np.random.default_rng().random((64, 64)))


class InPlace(neurosim.Rule):
    def update(self, w, pre, post):
        pre -= pre.mean()
        return w


class Transposed(neurosim.Rule):
    def update(self, w, pre, post):
        return np.outer(pre, post)


class Widening(neurosim.Layer):
    def transform(self, values, fitted):
        return values * np.ones(values.shape)


class Rooted(neurosim.Rule):
    equations = "w <- sqrt(w - pre)"


class Dividing(neurosim.Bound):
    formula = "w / sum(abs(w))"


class Doubling(neurosim.Rule):
    eta: Annotated[float, AfterValidator(lambda x: 2 * x)] = 1
    equations = "w <- w"


class Scribbling(neurosim.Readout):
    def measure(self, recordings):
        recordings["test/cortex.rate"].values[0] = 0
        return 0


class Forgetful(neurosim.Readout):
    numbers = {"mean": "", "sd": ""}

    def measure(self, recordings):
        return {"mean": 1}


class Shaky(neurosim.Figure):
    def draw(self, canvas, results):
        canvas.subplots().plot(np.random.default_rng().random(9))


class Restless(neurosim.Source):
    def load(self, size):
        return neurosim.Stimuli(np.random.default_rng().random((2, 2)))


class Inverse(neurosim.Function):
    arguments = ("x",)
    formula = "log(-x)"


@pytest.mark.parametrize(
    ("plugin", "broken"),
    [
        (Unseeded(), testing.check_same_seed_same_result),
        (Shaky(), testing.check_same_seed_same_result),
        (Restless(), testing.check_same_seed_same_result),
        (InPlace(), testing.check_inputs_unchanged),
        (Scribbling(), testing.check_inputs_unchanged),
        (Transposed(), testing.check_shapes),
        (Forgetful(), testing.check_shapes),
        (Widening(), testing.check_precision),
        (Rooted(), testing.check_finite),
        (Dividing(), testing.check_finite),
        (Inverse(), testing.check_finite),
        (Doubling(eta=1), testing.check_settings_survive_yaml),
    ],
    ids=lambda x: getattr(x, "kind", ""),
)
def test_each_check_fails_on_the_plugin_that_breaks_it_and_no_other_does(plugin, broken):
    case = Case(plugin)
    for check in set(testing.CHECKS) - {broken}:
        check(case)
    with pytest.raises(AssertionError, match=f'"{plugin.kind}"'):
        broken(case)
