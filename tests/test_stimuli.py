"""Selecting, splitting, mirroring and resizing stimuli, and the Olivetti faces."""

import urllib.error

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurosim import InputError, load_stimuli


@pytest.fixture
def archive(tmp_path):
    images = np.asfortranarray(np.arange(20 * 6, dtype=np.int16).reshape(20, 2, 3) - 50)
    labels = {"identity": np.repeat(list("edcba"), 4), "pose": np.tile([-15, 0, 15, 15], 5)}
    np.savez(tmp_path / "set.npz", images=images, **labels)
    return tmp_path / "set.npz"


def test_selection(archive):
    settings = {
        "filter": {"Pose": [0, 15]},
        "one_per": ["identity", "pose"],
        "first": {"identity": 2},
    }
    assert_array_equal((load_stimuli(archive, settings).images[:, 0, 0] + 50) / 6, [1, 2, 5, 6])
    with pytest.raises(InputError, match='no stimulus has "45" as its pose'):
        load_stimuli(archive, {"filter.pose": 45})
    with pytest.raises(InputError, match='Did you mean "identity"'):
        load_stimuli(archive, {"split": {"by": "identty", "test": 0.4}})


def test_splitting_comes_before_mirroring_and_keeps_people_apart(archive):
    settings = {
        "split": {"by": "identity", "test": 0.4},
        "mirror": {"part": "train", "negate": "pose"},
    }
    stimuli = load_stimuli(archive, settings)
    labels = stimuli.labels
    train, test = (set(labels["identity"][labels["part"] == part]) for part in ("train", "test"))
    assert (len(train), len(test), len(train | test)) == (3, 2, 5)
    originals = (labels["part"] == "train") & ~labels["mirrored"]
    assert_array_equal(stimuli.images[labels["mirrored"]], stimuli.images[originals][..., ::-1])
    assert_array_equal(labels["pose"][labels["mirrored"]], -labels["pose"][originals])


def test_shrinking_averages(tmp_path):
    np.save(tmp_path / "checks.npy", np.indices((1, 64, 64)).sum(axis=0) % 2 * 200)
    assert_allclose(load_stimuli(tmp_path / "checks.npy", {"resize": [8, 8]}).images, 100, atol=0.5)


def test_olivetti_from_scikit_learns_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    faces = np.random.default_rng(0).integers(0, 256, (400, 4096))
    joblib.dump(faces, tmp_path / "olivetti_py3.pkz")
    stimuli = load_stimuli("olivetti")
    assert_allclose(stimuli.images, faces.reshape(400, 64, 64).transpose(0, 2, 1), atol=1e-3)
    assert_array_equal(stimuli.labels["identity"], np.repeat(np.arange(1, 41), 10))


def test_olivetti_offline(tmp_path, monkeypatch, capsys):
    def unreachable(*arguments):
        raise urllib.error.URLError("no route")

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sklearn.datasets._base.urlretrieve", unreachable)
    with pytest.raises(InputError, match=r"cannot download the Olivetti faces \(no route\)"):
        load_stimuli("olivetti")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("parts", "settings", "complaint"),
    [
        (["train", "trian", "test"], {}, 'stimulus 1 has "trian"'),
        (["train", "Train", "test"], {"split.test": 0.5}, "a split would replace"),
    ],
)
def test_a_part_label_of_the_users_own(tmp_path, parts, settings, complaint):
    np.savez(tmp_path / "set.npz", images=np.eye(3), part=parts)
    with pytest.raises(InputError, match=complaint):
        load_stimuli(tmp_path / "set.npz", settings)
