"""Recognition, correlation, components and statistics, against other libraries and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ttest_rel
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import neurosim
from neurosim import Stimuli

RNG = np.random.default_rng(0)
IDENTITY, POSE = np.repeat(np.arange(8), 3), np.tile([-15, 0, 15], 8)
CODES = RNG.normal(size=(8, 40))[IDENTITY] + 1.6 * RNG.normal(size=(24, 40))
FACES = Stimuli(CODES, {"identity": IDENTITY, "pose": POSE})
SEEN = "go/eye.rate"


@pytest.fixture
def measure(run):
    def measure(stimuli, folds=None, **readouts):
        spec = {
            "model": {"layers": {"eye": {"kind": "input"}}},
            "folds": folds,
            "readouts": readouts,
        }
        return run(spec | {"phases": {"go": {"steps": 1, "record": "eye.rate"}}}, stimuli)

    return measure


def test_recognition_is_scikit_learns(measure):
    results = measure(
        FACES,
        folds="pose",
        every={"kind": "nearest_neighbour", "of": SEEN},
        part={"kind": "nearest_neighbour", "of": SEEN, "share": 0.5, "skip": 2},
        unseen={"kind": "nearest_neighbour", "of": SEEN, "queries": "held_out"},
        curve={"kind": "accuracy_curve", "of": SEEN},
    )

    def accuracy(codes, **options):
        return cross_val_score(
            KNeighborsClassifier(1), codes, IDENTITY, **{"cv": LeaveOneOut()} | options
        )

    by_pose = accuracy(CODES, cv=LeaveOneGroupOut(), groups=POSE)
    expected = {
        "every": accuracy(CODES).mean(),
        "part": accuracy(CODES[:, 2:12]).mean(),
        "unseen": by_pose.mean(),
    }
    assert results.summary == pytest.approx(expected)
    assert 0.3 < expected["every"] < 0.9
    assert_allclose(results["unseen"], by_pose)
    assert results["curve"].sel(components=7).item() == pytest.approx(accuracy(CODES[:, :7]).mean())


def test_ties_are_fair_and_a_lone_face_is_not_asked(measure):
    codes = np.array([[1, 0], [1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [9, 9]]) * 0.1
    results = measure(
        Stimuli(codes, {"identity": list("aaabbcd")}), n={"kind": "nearest_neighbour", "of": SEEN}
    )
    assert_allclose(results["n.correct"], [2 / 3, 2 / 3, 2 / 3, 0, 0, np.nan, np.nan])
    assert results.summary["n"] == pytest.approx(0.4)


def test_correlation_against_change_of_pose(measure):
    codes = CODES.copy()
    codes[4] = 0.3
    results = measure(Stimuli(codes, FACES.labels), c={"kind": "pose_correlation", "of": SEEN})
    matrix = np.corrcoef(CODES)
    matrix[4] = matrix[:, 4] = 0
    same, change = IDENTITY[:, None] == IDENTITY, abs(POSE[:, None] - POSE)
    for name, pairs in (("same", same), ("different", ~same)):
        assert_allclose(
            results[f"c.{name}"], [matrix[pairs & (change == c)].mean() for c in (0, 15, 30)]
        )
        assert results.summary[f"c_{name}_widest"] == results[f"c.{name}"].sel(change=30)


def test_tuning(measure):
    codes = np.zeros((24, 3))
    codes[6:9, 0], codes[0, 2], codes[22, 0] = [1, 2, 3], 5, 7
    results = measure(
        Stimuli(codes, FACES.labels), t={"kind": "pose_tuning", "of": SEEN, "active": SEEN}
    )
    assert results["t.preferred"]["unit"].values.tolist() == [0, 2]
    assert_array_equal(results["t.preferred"], [[1, 2, 3], [5, 0, 0]])
    assert_array_equal(results["t.others"], [[0, 1, 0], [0, 0, 0]])
    assert results.summary["t_breadth"] == pytest.approx(2 / 3)


def test_pca_is_scikit_learns_and_stops_at_the_rank(measure):
    results = measure(np.vstack([CODES, CODES]), pca={"kind": "pca", "of": SEEN})
    assert results.summary["pca_components"] == 23
    assert_allclose(abs(results["pca.code"][:24]), abs(PCA(23).fit_transform(CODES)), atol=1e-9)


@pytest.mark.parametrize("shape", [(9, 40), (40, 9)])
@pytest.mark.parametrize("weakest", [0.1, 1e-5], ids=["by squares", "by SVD"])
def test_pca_keeps_the_digits_of_weak_components(measure, shape, weakest):
    rng = np.random.default_rng(2)
    left, right = (np.linalg.qr(rng.normal(size=(n, 6)))[0] for n in shape)
    values = left * np.geomspace(1, weakest, 6) @ right.T
    basis = measure(values, pca={"kind": "pca", "of": SEEN})["pca.basis"]
    assert_allclose(abs(basis), abs(PCA(6, svd_solver="full").fit(values).components_), atol=1e-9)


SOURCES = RNG.laplace(size=(6, 5000))


@pytest.mark.parametrize("mixtures", [6, 11], ids=["square", "rank-deficient"])
def test_ica_unmixes_known_sources(measure, mixtures):
    mixed = np.random.default_rng(1).normal(size=(mixtures, 6)) @ SOURCES
    results = measure(mixed, ica={"kind": "ica", "of": SEEN, "tolerance": 1e-7})
    code, found = results["ica.code"].values, results["ica.basis"].values
    assert abs(np.corrcoef(found, SOURCES)[:6, 6:]).max(axis=0).min() > 0.995
    assert_allclose(code @ found, mixed - mixed.mean(axis=1, keepdims=True), atol=1e-9)
    # The fixed point of logistic infomax, and filters in falling order of size.
    assert_allclose(np.tanh(found / 2) @ found.T / 5000, np.eye(6), atol=1e-5)
    assert (np.diff(np.linalg.norm(np.linalg.pinv(code), axis=1)) < 0).all()


@pytest.mark.slow
def test_ica_is_at_least_as_likely_as_mnes_infomax(measure):
    infomax = pytest.importorskip("mne.preprocessing").infomax
    images = neurosim.load_stimuli("heads", {"people": 10, "zoom": 1.6}).images.reshape(50, -1)
    centred = images - images.mean(axis=1, keepdims=True)

    def likelihood(unmixing):
        u = abs(unmixing @ centred)
        return np.linalg.slogdet(unmixing)[1] - (u + 2 * np.log1p(np.exp(-u))).sum(axis=0).mean()

    values, vectors = np.linalg.eigh(np.cov(centred))
    sphering = 2 * vectors / np.sqrt(values) @ vectors.T
    theirs = (
        infomax((sphering @ centred).T, extended=False, random_state=0, verbose="error") @ sphering
    )
    ours = np.linalg.inv(measure(images, ica={"kind": "ica", "of": SEEN})["ica.code"].values)
    assert likelihood(ours) >= likelihood(theirs) > likelihood(sphering)


def test_mutual_information_and_locality(measure):
    first = RNG.normal(size=(32, 32))
    images = np.array([first, first + RNG.normal(size=(32, 32))])
    a, b = (image.ravel().argsort().argsort() // 64 for image in images)
    statistics = {"kind": "basis_statistics", "of": SEEN}
    assert measure(images, s=statistics).summary["s_mi"] == pytest.approx(
        mutual_info_score(a, b) / np.log(2)
    )
    spots = np.zeros((2, 32, 32))
    spots[0, 3, [4, 9]] = spots[1, 3, [4, 29]] = 1, -1
    assert measure(spots, s=statistics).summary["s_locality"] == pytest.approx(0.75)


def test_the_paired_t_test_is_scipys(measure):
    results = measure(
        FACES,
        a={"kind": "nearest_neighbour", "of": SEEN},
        b={"kind": "nearest_neighbour", "of": SEEN, "share": 0.1},
        t={"kind": "paired_t_test", "of": ["a.correct", "b.correct"]},
        same={"kind": "paired_t_test", "of": ["a.correct", "a.correct"]},
    )
    assert results.summary["t_p"] == pytest.approx(
        ttest_rel(results["a.correct"], results["b.correct"]).pvalue
    )
    assert results.summary["same_p"] == 1
