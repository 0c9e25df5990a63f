"""The three forms of rule, and plugin layers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import neurosim
from neurosim import Dense, InputError, Layer, Rule, SimulationError, Stimuli

OJA = "w <- w + eta * post * (pre - post * w)"


@neurosim.register
class TrialNumpyOja(Rule):
    eta: float = 0.01

    def update(self, w, pre, post):
        return w + self.eta * post[:, None] * (pre - post[:, None] * w)


@neurosim.register
class TrialBroken(Rule):
    nan: bool

    def update(self, w, pre, post):
        return w * np.nan if self.nan else w.T


@neurosim.register
class TrialSuccessor(Rule):
    """Links each stimulus to the next of its sequence."""

    def fit(self, activity):
        follows = ~activity.starts[1:]
        return Dense(activity.values[1:][follows].T @ activity.values[:-1][follows])


@neurosim.register
class TrialCentred(Layer):
    def fit(self, activity):
        return {"mean": activity.values.mean(axis=0)}

    def transform(self, values, fitted):
        return values - fitted["mean"]


@pytest.fixture
def engine(both_engines):
    return both_engines


def feedforward(rule, weights, equations="rate = drive", **train):
    layers = {"eye": {"kind": "input"}, "out": {"shape": len(weights), "equations": equations}}
    feed = {
        "from": "eye",
        "to": "out.drive",
        "weights": {"kind": "dense", "file": weights},
        "rule": rule,
    }
    phase = {"steps": 1, "learn": ["feed"], "record": ["feed.weights"], **train}
    model = {"parameters": {"eta": 0.002}, "layers": layers, "connections": {"feed": feed}}
    return {"model": model, "phases": {"train": phase}}


RNG = np.random.default_rng(0)
CLOUD = RNG.normal(size=(200, 4)) * [3, 1, 1, 0.5] @ np.linalg.qr(RNG.normal(size=(4, 4)))[0]
START = RNG.normal(size=(2, 4)) / 4


def test_ojas_rule_finds_the_first_principal_component(run):
    weights = run(feedforward({"equations": OJA}, START, epochs=10), CLOUD)["train/feed.weights"]
    assert weights.dims == ("post", "pre")
    assert_allclose(abs(weights.values @ np.linalg.svd(CLOUD)[2][0]), 1, atol=0.02)


@pytest.mark.parametrize("kind", ["oja", "trial_numpy_oja"])
@pytest.mark.parametrize("every", ["step", "stimulus"])
def test_plugin_rules_match_the_equation(run, kind, every):
    def learned(rule):
        spec = feedforward(rule | {"every": every}, START, "rate <- (rate + drive) / 2", steps=3)
        return run(spec, CLOUD)["train/feed.weights"]

    assert_allclose(learned({"kind": kind, "eta": "$eta"}), learned({"equations": OJA}), atol=1e-12)


def test_learning_is_shuffled_and_sees_only_the_training_part(run):
    spec = feedforward({"equations": "w <- 10 * w + pre"}, np.zeros((1, 1)), epochs=2)
    stimuli = Stimuli(np.arange(1, 8), {"part": ["train"] * 6 + ["test"]})

    def order(**options):
        return str(int(run(spec, stimuli, **options)["train/feed.weights"].item()))

    assert order(overrides={"phases.train.order": "given"}) == "123456123456"
    shuffled = order()
    assert sorted(shuffled[:6]) == sorted(shuffled[6:]) == list("123456")
    assert shuffled[:6] != shuffled[6:]
    assert order() == shuffled != order(seed=1)


def test_a_rules_variables_last_and_change_only_while_it_learns(run):
    rule = {"equations": "w <- w + count\ncount <- count + 1 + 0 * post", "initial": {"count": 10}}
    spec = feedforward(rule, np.zeros((2, 1)))
    spec["phases"] |= {
        "rest": {"steps": 4, "record": ["feed.weights"]},
        "more": spec["phases"]["train"],
    }
    results = run(spec, np.ones((2, 1)))
    assert [results[f"{phase}/feed.weights"][0].item() for phase in spec["phases"]] == [21, 21, 46]
    assert_array_equal(results["more/feed.count"], [14, 14])


def test_a_fitted_rule_sees_sequences_and_takes_effect_when_the_phase_ends(run):
    sequences = {"by": "who", "along": "place"}
    spec = feedforward(
        {"kind": "trial_successor"}, np.zeros((4, 4)), sequences=sequences, record=["out.rate"]
    )
    spec["phases"]["test"] = {"steps": 1, "record": ["out.rate"]}
    results = run(spec, Stimuli(np.eye(4), {"who": [1, 2, 1, 2], "place": [2, 1, 1, 2]}))
    assert_array_equal(results["train/out.rate"], 0)
    assert_array_equal(np.argwhere(results["test/out.rate"].values), [[1, 3], [2, 0]])


def centring(source):
    layers = {
        "eye": {"kind": "input"},
        "slow": {"from": "eye", "equations": "rate <- rate + input"},
        "centred": {"kind": "trial_centred", "from": source},
        "out": {"from": "centred", "equations": "rate = 2 * input"},
    }
    test = {"steps": 2, "period": 1, "record": ["out.rate"]}
    return {
        "model": {"layers": layers},
        "phases": {"fit": {"steps": 1, "learn": "centred"}, "test": test},
    }


@pytest.mark.parametrize(("source", "gains"), [("eye", [1, 1]), ("slow", [1, 2])])
def test_a_plugin_layer_before_or_after_the_dynamics(run, source, gains):
    expected = 2 * (CLOUD[:, None] * np.array(gains)[:, None] - CLOUD.mean(axis=0))
    assert_allclose(run(centring(source), CLOUD)["test/out.rate"], expected)


def test_a_plugin_layer_cannot_lie_between_states(run):
    with pytest.raises(InputError, match='plugin layer "centred"'):
        run(centring("slow"), CLOUD, overrides={"model.layers.out.equations": "rate <- input"})


def test_what_is_not_yet_fitted_cannot_be_used(run):
    with pytest.raises(InputError, match='"centred" is used before it is fitted'):
        run(centring("eye"), CLOUD, overrides={"phases.fit": None})


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({"kind": "oja", "eta": 50}, 'connection "feed".*"oja".*learning rate'),
        ({"kind": "trial_broken", "nan": True}, 'NaN under the rule "trial_broken".*step 1'),
        ({"kind": "trial_broken", "nan": False}, '"trial_broken" returned an array of 4 × 2'),
    ],
)
def test_a_failing_rule_is_named(run, rule, complaint):
    with pytest.raises(SimulationError, match=complaint):
        run(feedforward(rule, START), CLOUD)


def test_a_rule_on_one_to_one_weights(run):
    text = "w <- w + seen\nseen <- sum(w * pre) + mean(post) + total\ntotal <- total + 1"
    spec = feedforward({"equations": text}, np.eye(2), steps=3)
    spec["model"]["connections"]["feed"]["weights"] = "one_to_one"
    w, seen, x = np.ones(2), np.zeros(2), np.array([1, 3])
    for total in range(3):
        w, seen = w + seen, w * x + (w * x).mean() + total
    results = run(spec, x[None])
    assert_allclose(results["train/feed.weights"], np.diag(w))
    assert_allclose(results["train/feed.seen"], seen)


def test_reductions_in_a_rule(run):
    text = (
        "w <- w + winners(post) * winners(pre, k=2) + top + spread * (post - mean(post)) + t\n"
        "top <- max(w) - min(w * pre)\nspread <- spread + mean(pre, pools=2)"
    )
    start = np.array([[1.0, 0, 2, 1], [0, 3, 1, 1]])
    rule = {"equations": text, "initial": {"top": np.array([1, 2]), "spread": 0.5}}
    x = np.array([4, 1, 3, 2])
    w, top, spread = start, np.array([1, 2]), np.full(4, 0.5)
    for t in (1, 2):
        y = w @ x
        won = np.outer(y == y.max(), [1, 0, 1, 0])
        w, top = (
            w + won + top[:, None] + np.outer(y - y.mean(), spread) + t,
            w.max(1) - (w * x).min(1),
        )
        spread = spread + 2.5
    assert_allclose(run(feedforward(rule, start, steps=2), x[None])["train/feed.weights"], w)


def test_each_synapse_has_its_own_noise(run):
    spec = feedforward({"equations": "dw/dt = kick\nkick = xi"}, np.zeros((100, 200)), steps=9)
    weights = run(spec, np.ones((1, 200)))["train/feed.weights"].values
    assert weights.std() == pytest.approx(3, rel=0.02)
    assert weights.mean(axis=0).std() < 0.4 > weights.mean(axis=1).std()
