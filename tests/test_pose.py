"""The rules of Bartlett & Sejnowski 1997 on worked examples, and the pose experiments' edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import fractional_matrix_power

import neurosim
from neurosim import InputError, Stimuli

SEQUENCES = {"by": "identity", "along": "pose"}


def shipped_layers(feed, phases):
    """The shipped model with four units, fed straight from the stimuli."""
    weights = {"kind": "dense", "file": np.array(feed, float)}
    changes = {"units": 4, "front": "retina", "alpha": 0.5, "losers": 0.2}
    changes |= {"model.connections.feed.weights": weights}
    changes |= {
        f"model.layers.{name}": {"from": "retina", "equations": "rate = input"}
        for name in ("v1", "normalised", "pooled")
    }
    return {"model": "pose", "phases": phases, "conditions": {"small": changes}}


def test_equation_1_on_three_views(run):
    # The second pool copies the first. In the first, with λ = 1/2 and rates of 0.5 and 0.1:
    #   view  x       y = Wx          trace           winner  W afterwards
    #   1     (4, 0)  (3, 1)          (3, 1)          0       (.875, .125), (.325, .675)
    #   2     (0, 2)  (.25, 1.35)     (1.625, 1.175)  0       (.4375, .5625), (.2925, .7075)
    #   3     (0, 4)  (2.25, 2.83)    (1.9375, 2.0025) 1      (.39375, .60625), (.14625, .85375)
    # The trace keeps unit 0 the winner at view 2. Then a new person starts from no trace.
    stimuli = Stimuli(
        np.array([[0, 2], [4, 0], [0, 4], [1, 0]]),
        {"identity": [1, 1, 1, 2], "pose": [0, -15, 15, 0]},
    )
    phase = {"steps": 1, "learn": "feed", "order": "given", "sequences": SEQUENCES}
    phase["record"] = ["pattern.slow", "pattern.learner", "feed.weights"]
    results = run(shipped_layers([[0.75, 0.25], [0.25, 0.75]] * 2, {"go": phase}), stimuli)
    traces = [[1.625, 1.175], [3, 1], [1.9375, 2.0025], [0.39375, 0.14625]]
    assert_allclose(results["go/pattern.slow"][0], np.tile(traces, 2))
    assert_array_equal(
        results["go/pattern.learner"][0], np.tile([[1, 0], [1, 0], [0, 1], [1, 0]], 2)
    )
    assert_allclose(results["go/feed.weights"][0], [[0.696875, 0.303125], [0.231625, 0.768375]] * 2)


CODES = np.array([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 1], [0, 1, 1, 0]])
VIEWS = Stimuli(CODES, {"identity": [1, 1, 1, 2], "pose": [-15, 0, 15, 0]})
ASSOCIATE = {
    "go": {"steps": 1, "learn": "lateral", "sequences": SEQUENCES, "record": "lateral.weights"}
}


@pytest.mark.parametrize("trace", [0.25, 1])
def test_equation_3_on_three_views(run, trace):
    y1, y2, y3, other = CODES - 0.5
    # Each view's a, and its b: the trace of the view before, or a itself at a person's first.
    terms = [(y1, y1), (y2, y1), (y3, trace * y2 + (1 - trace) * y1), (other, other)]
    k = (1 - trace) / trace
    expected = sum(
        np.outer(a, a) + k * (np.outer(a, b) + np.outer(b, a)) + k**2 * np.outer(b, b)
        for a, b in terms
    )
    results = run(shipped_layers(np.eye(4), ASSOCIATE), VIEWS, overrides={"lateral_trace": trace})
    assert_allclose(results["go/lateral.weights"][0], expected / 4)


def test_griniastys_rule_links_views_of_one_person_only(run):
    y1, y2, y3, _ = centred = CODES - 0.5
    links = np.outer(y1, y2) + np.outer(y2, y3)
    rule = {"kind": "griniasty", "of": "pattern", "a": 0.7, "baseline": 0.5}
    results = run(
        shipped_layers(np.eye(4), ASSOCIATE),
        VIEWS,
        overrides={"model.connections.lateral.rule": rule},
    )
    assert_allclose(
        results["go/lateral.weights"][0], (centred.T @ centred + 0.7 * (links + links.T)) / 4
    )


def test_griniastys_attractors_have_the_published_overlaps():
    patterns = neurosim.load_stimuli("patterns").images
    attractor = neurosim.run("griniasty")["recall/memory.rate"].sel(condition="strong_link")[0]
    assert_array_equal(
        patterns @ attractor.values / 64, [77, 51, 13, 3, 1, 0, 0, 0, 0, 1, 3, 13, 51]
    )


def test_the_attractor_reports_a_cycle(run):
    swap = {"kind": "dense", "values": [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]}
    phases = {"go": {"until": "attractor.ended", "record": "attractor.cycling"}}
    for weights, cycling in ((swap, 1), ("one_to_one", 0)):
        changes = {"model.connections.lateral.weights": weights}
        results = run(shipped_layers(np.eye(4), phases), VIEWS, overrides=changes)
        assert_array_equal(results["go/attractor.cycling"], cycling)
        assert results["go/stopped"].all()


@pytest.mark.parametrize("units", [3, 30])
@pytest.mark.parametrize("changes", [False, True])
def test_decorrelation_is_a_softened_whitening(run, units, changes):
    images = np.random.default_rng(0).normal(size=(8, units))
    rule = {"kind": "decorrelate", "level": 0.3, "changes": changes}
    layers = {"eye": {"kind": "input"}, "out": {"shape": "eye", "equations": "rate = common"}}
    model = {
        "layers": layers,
        "connections": {"w": {"from": "eye", "to": "out.common", "rule": rule}},
    }
    phase = {"steps": 1, "learn": "w", "sequences": {"by": "identity"}, "record": "w.weights"}
    results = run(
        {"model": model, "phases": {"go": phase}}, Stimuli(images, {"identity": [1] * 4 + [2] * 4})
    )
    rows = np.delete(np.diff(images, axis=0), 3, axis=0) if changes else images
    inner = np.eye(units) + rows.T @ rows / (0.3 * (rows**2).sum(axis=1).mean())
    assert_allclose(
        results["go/w.weights"], np.eye(units) - fractional_matrix_power(inner, -0.5), atol=1e-9
    )


HEADS = neurosim.load_stimuli("heads", {"people": 4, "poses": [-30, -10, 0, 25], "size": [32, 32]})
QUICK = {"seeds": 2, "data.resize": [32, 32], "phases.compete.epochs": 3}


def changed(keep=slice(None), images=HEADS.images, **labels):
    labels = {
        name: values for name, values in (HEADS.labels | labels).items() if values is not None
    }
    return Stimuli(images, labels).take(np.arange(len(HEADS))[keep])


@pytest.mark.parametrize("experiment", ["pose-invariance", "pose-invariance-improved"])
def test_gaps_uneven_steps_and_a_blank_image_give_no_nan(experiment, tmp_path):
    images = HEADS.images * (np.arange(16) != 5)[:, None, None]
    # The first person lacks a pose, and the last has only one.
    results = neurosim.run(experiment, changed(slice(1, 13), images), tmp_path, overrides=QUICK)
    assert np.isfinite(list(results.summary.values())).all()
    assert results["sustained.same"]["change"].values.tolist() == [0, 10, 20, 25, 30, 35, 55]
    for table in tmp_path.rglob("*.csv"):
        assert "nan" not in table.read_text(encoding="utf-8-sig").lower()


@pytest.mark.parametrize(
    ("stimuli", "complaint"),
    [
        (changed(pose=None), 'no label "pose"'),
        (
            changed(pose=np.where(np.arange(16) == 6, np.nan, HEADS.labels["pose"])),
            'stimulus 6 has no value of the label "pose"',
        ),
        (
            changed(pose=np.array(["left", "front", "right", "up"] * 4)),
            'must be a number, but stimulus 0 has "left"',
        ),
        (changed(slice(4)), "only one identity"),
        (changed(slice(0, None, 4)), "but the data has 1"),
        (changed(slice(0, None, 5)), "only one stimulus"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_cannot_answer_is_refused_before_the_run(stimuli, complaint):
    with pytest.raises(InputError, match=complaint):
        neurosim.validate("pose-invariance", stimuli, QUICK)


def test_the_improved_circuit_never_sees_who_is_who():
    def codes(stimuli, pieces):
        only = {
            "conditions": {"improved": {"pieces": pieces}},
            "summary": None,
            "expect": None,
            "figures": None,
        }
        results = neurosim.run("pose-invariance-improved", stimuli, overrides=QUICK | only)
        return (
            results["test/attractor.rate"].isel(condition=0, seed=0, fold=0).values.argmax(axis=1)
        )

    # Each person under two names, which share one picture.
    halves = (np.arange(4)[:, None] * 4 + [0, 1, 2, 2, 3]).ravel()
    names = (np.arange(4)[:, None] * 2 + [0, 0, 0, 1, 1]).ravel()
    renamed = Stimuli(
        HEADS.images[halves], {"identity": names, "pose": HEADS.labels["pose"][halves]}
    )
    for winners in (codes(renamed, 1).reshape(4, 5), codes(HEADS, 2).reshape(4, 4)):
        assert [len(set(person)) for person in winners] == [1] * 4
        assert len(set(winners[:, 0])) == 4


def test_a_fold_with_nothing_to_measure_is_left_out():
    # The last person has one image, in a pose that nobody else has.
    stimuli = changed(slice(13), pose=np.where(np.arange(16) == 12, 60, HEADS.labels["pose"]))
    results = neurosim.run("pose-invariance", stimuli, overrides=QUICK)
    assert results["held_out_accuracy"]["fold"].values.tolist() == ["-30", "-10", "0", "25"]
    assert any("fold 60" in note and "left out" in note for note in results.notes)
