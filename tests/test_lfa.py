"""Local Feature Analysis, against the paper's equations and scikit-learn."""

import numpy as np
import pytest
from neurosim_plugins.lfa import LFA, serial
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import orthogonal_mp_gram
from sklearn.utils.estimator_checks import parametrize_with_checks

import neurosim
from neurosim import InputError, Stimuli


def ensemble(count, pixels=120):
    rng = np.random.default_rng(count)
    return 100 + rng.normal(size=(count, pixels)).cumsum(axis=1) * 5


@parametrize_with_checks([LFA(n_modes=2), LFA(noise=0.1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("count", [50, 300], ids=["snapshot", "direct"])
def test_the_output_is_equation_9(count):
    images, new = ensemble(count), ensemble(5)
    pixels = images.shape[1]
    values, vectors = np.linalg.eigh(images.T @ images / count)
    eigenvalues, modes = values[:-31:-1] / pixels, vectors[:, :-31:-1] * np.sqrt(pixels)
    amplitudes = new @ modes / pixels
    noise_filter = eigenvalues / (eigenvalues + 0.8**2)
    lfa = LFA(30, noise=0.8).fit(images)
    assert_allclose(lfa.eigenvalues_, eigenvalues, rtol=1e-8)
    assert_allclose(
        lfa.transform(new), amplitudes * noise_filter / np.sqrt(eigenvalues) @ modes.T, atol=1e-6
    )
    assert_allclose(lfa.inverse_transform(lfa.transform(new)), amplitudes @ modes.T, atol=1e-6)


def test_the_outputs_correlation_is_the_projector():
    images = ensemble(50)
    lfa = LFA(30).fit(images)
    outputs = lfa.transform(images)
    assert_allclose(
        outputs.T @ outputs / outputs.size, lfa.components_.T @ lfa.components_, atol=1e-10
    )


def check_serial_algorithm(train, test, modes, points):
    lfa = LFA(modes, noise=0.25).fit(train)
    outputs, gram = lfa.transform(test), lfa.components_.T @ lfa.components_
    for output, picks in zip(outputs, lfa.select(test, points), strict=True):
        path = orthogonal_mp_gram(gram, output, n_nonzero_coefs=points, return_path=True)
        assert_array_equal(
            picks, np.argsort(-np.count_nonzero(path, axis=1), kind="stable")[:points]
        )
    recovered = lfa.predict_outputs(test, lfa.select(test, modes))
    assert np.abs(recovered - outputs).max() < 1e-10


def test_the_serial_algorithm_is_orthogonal_matching_pursuit():
    check_serial_algorithm(ensemble(50), ensemble(40), 30, 20)


@pytest.mark.slow
def test_the_serial_algorithm_on_real_faces(faces):
    settings = {"resize": [64, 60], "split": {"by": "identity", "test": 0.2}, "mirror": "train"}
    stimuli = neurosim.load_stimuli(faces / "orl", settings)
    images, test = stimuli.images.reshape(len(stimuli), -1), stimuli.labels["part"] == "test"
    check_serial_algorithm(images[~test], images[test], 220, 64)


def test_the_serial_algorithm_in_cache_sized_groups(monkeypatch):
    monkeypatch.setattr(serial, "_CACHED", 5000)
    check_serial_algorithm(ensemble(50), ensemble(9), 30, 20)


def test_the_serial_algorithm_keeps_its_digits_among_nearly_equal_points():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(200, 12)) * 0.25 ** np.arange(12) @ rng.normal(size=(12, 12))
    coefficients = rng.normal(size=(3, 12))
    picks = serial.pursue(basis, coefficients, 12)
    for wanted, points, errors in zip(coefficients, picks.points, picks.errors, strict=True):
        shares = (wanted @ np.linalg.qr(basis[points].T)[0]) ** 2 / (wanted @ wanted)
        assert_allclose(errors[1:], 1 - shares.cumsum(), atol=1e-7)
        assert errors[-1] < 1e-25


@pytest.mark.parametrize("points", [[], range(7), range(30), range(120), [3, 5, 3], [1, 2] * 20])
def test_a_prediction_is_the_smallest_that_fits_the_points(points):
    basis, points = FITTED.components_.T, np.array(points, int)
    wanted = np.linalg.pinv(basis[points], 1e-10) @ OUTPUTS[0, points]
    assert_allclose(basis[points] @ serial.predict(basis, OUTPUTS[0], points), OUTPUTS[0, points])
    assert_allclose(serial.predict(basis, OUTPUTS[0], points), wanted, atol=1e-4)


def test_the_serial_algorithm_stops_at_an_error():
    lfa, new = LFA(30).fit(ensemble(50)), ensemble(6)
    new[0] = 0
    picks = lfa.select(new, error=0.1)
    counts = (picks >= 0).sum(axis=1)

    def errors(spare):
        kept = [row[: count - spare] for row, count in zip(picks[1:], counts[1:], strict=True)]
        outputs = lfa.transform(new[1:])
        return ((lfa.predict_outputs(new[1:], kept) - outputs) ** 2).sum(axis=1) / (outputs**2).sum(
            axis=1
        )

    assert counts[0] == 0
    assert errors(0).max() <= 0.1 < errors(1).min()


def test_more_modes_or_points_than_there_are():
    twice = np.vstack([ensemble(10)] * 2)
    assert len(LFA().fit(twice).eigenvalues_) == 10
    with pytest.raises(InputError, match="span only 10"):
        LFA(15).fit(twice)
    with pytest.raises(InputError, match="no more points than modes"):
        LFA(5).fit(twice).select(twice, 6)


TRAIN, TEST = ensemble(50), ensemble(4)
STIMULI = Stimuli(np.vstack([TRAIN, TEST]), {"part": ["train"] * 50 + ["test"] * 4})
FITTED = LFA(30, noise=0.25).fit(TRAIN)
OUTPUTS, P = FITTED.transform(TEST), FITTED.components_.T @ FITTED.components_


def settle(run, model, record, until="steady", **parameters):
    phase = {"stimuli": "test", "until": until, "tolerance": 1e-10, "steps": 200_000}
    phase["record"] = ["output.rate", "network.active", "network.rate", *record]
    versus = {
        "kind": "versus_serial",
        "of": "go/network.active",
        "output": "go/output.rate",
        "gram": "P",
    }
    learn = ["K", "P"] if model == "hopfield" else ["K", "P", "network"]
    spec = {
        "model": model,
        "dt": "$step",
        "phases": {"fit": {"steps": 1, "learn": learn}, "go": phase},
        "readouts": {"net": versus},
    }
    results = run(spec, STIMULI, overrides={"modes": 30, **parameters})
    assert results["go/stopped"].all()
    return results


NONLINEARITIES = {
    "signed": lambda u: np.sign(u) * np.maximum(abs(u) - 1, 0),
    "rectifier": lambda u: np.maximum(u - 1, 0),
    "sigmoid": lambda u: expit((u - 1) / 0.5),
}


@pytest.mark.parametrize("g", NONLINEARITIES)
def test_the_hopfield_network_descends_to_equation_15(run, g):
    course = {"of": "totals.energy", "period": "$step"}
    results = settle(run, "hopfield", [course], g=g, theta=1, alpha=20, softness=0.5)
    rates, energy = results["go/network.rate"].values, results["go/totals.energy"].values[..., 0]
    drive = OUTPUTS / np.sqrt((OUTPUTS**2).mean(axis=1, keepdims=True))
    assert_allclose(rates, NONLINEARITIES[g](drive - 20 * rates @ P), atol=1e-7)
    assert_array_equal(results["go/network.active"], rates > 0.5 if g == "sigmoid" else rates != 0)
    assert np.diff(energy).max() < 1e-12 < (energy[:, 0] - energy[:, -1]).min()


def test_the_measures_are_those_of_equations_16_and_18(run):
    results = settle(run, "hopfield", [], g="signed", theta=1, alpha=20, softness=0.5)
    errors, serial_errors, overlaps, near = [], [], [], []
    for output, active, picks in zip(
        OUTPUTS, results["go/network.active"], FITTED.select(TEST), strict=True
    ):
        own = np.flatnonzero(active.values)
        picks = picks[: len(own)]
        for points, found in ((own, errors), (picks, serial_errors)):
            predicted = P[:, points] @ np.linalg.solve(P[np.ix_(points, points)], output[points])
            found.append(((output - predicted) ** 2).sum() / (output**2).sum())
        overlaps.append(np.isin(own, picks).mean())
        near.append((abs(own[:, None] - picks).min(axis=1) <= 1).mean())
    found = [
        results.summary[f"net_{name}"]
        for name in ("error", "serial_error", "overlap", "near_overlap")
    ]
    assert_allclose(found, np.mean([errors, serial_errors, overlaps, near], axis=1), rtol=1e-6)


def test_the_normalised_network_ends_at_a_least_squares_fit(run):
    results = settle(run, "normalised", [])
    scale = np.diag(P) ** -0.5
    gram = P * np.outer(scale, scale)
    for output, rates in zip(OUTPUTS, results["go/network.rate"].values, strict=True):
        drive = output * scale / np.sqrt(np.mean((output * scale) ** 2))
        left = drive - gram @ rates
        assert 0 < np.count_nonzero(rates) < 30
        assert_allclose(left[rates != 0], 0, atol=1e-6)
        assert abs(left).max() <= 0.7


def test_a_slow_latching_network_is_the_serial_algorithm(run):
    results = settle(run, "latching", [], "sum(network.active) >= points", points=10, decay=0.01)
    assert_array_equal(
        np.nonzero(results["go/network.active"].values)[1], np.sort(FITTED.select(TEST, 10)).ravel()
    )
