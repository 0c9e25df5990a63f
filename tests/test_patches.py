"""Patches of natural photographs."""

import numpy as np
import pytest
import skimage.data
from neurosim_plugins.files.patches import whitened
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import match_template

from neurosim import InputError, load_stimuli


def patches(**settings):
    return load_stimuli("patches", settings)


def test_each_is_a_piece_of_the_photograph_that_its_label_names():
    stimuli = patches(count=3, size=9, photographs=["gravel", "grass"])
    assert stimuli.labels["photograph"].tolist() == ["gravel", "grass", "gravel"]
    for patch, name in zip(stimuli.images, stimuli.labels["photograph"], strict=True):
        photograph = getattr(skimage.data, name)()
        fit = match_template(photograph, patch)
        row, column = np.unravel_index(fit.argmax(), fit.shape)
        assert_array_equal(patch, photograph[row : row + 9, column : column + 9])
    assert "linolafett" in stimuli.credit


def test_the_seed_alone_picks_the_places():
    few = patches(count=6).images
    assert_array_equal(patches(count=50).images[:6], few)
    assert abs(patches(count=6, seed=1).images - few).mean() > 5
    centred = few - few.mean(axis=(1, 2), keepdims=True)
    assert_allclose(patches(count=6, remove_mean=True).images, centred)


def test_whitening_has_olshausen_and_fields_gain():
    frequencies = np.array([0.05, 0.2, 0.45])
    waves = np.cos(2 * np.pi * np.outer(frequencies, np.arange(100) + 0.5))
    gains = waves @ whitened(np.tile(100 + waves.sum(axis=0), (8, 1)))[0]
    expected = frequencies * np.exp(-((frequencies / 0.4) ** 4))
    assert_allclose(gains / gains[0], expected / expected[0])


def test_whitened_patches_lose_their_long_correlations():
    plain, white = (patches(count=2000, whiten=whiten).images for whiten in (False, True))
    assert white.var() == pytest.approx(0.1, rel=0.15)
    assert np.corrcoef(plain[:, 8, 4], plain[:, 8, 8])[0, 1] > 0.5
    assert abs(np.corrcoef(white[:, 8, 4], white[:, 8, 8])[0, 1]) < 0.15


def test_the_largest_patch_fits_every_photograph_and_too_many_are_refused():
    every = ["grass", "gravel", "cat", "coffee", "brick", "rocket"]
    assert patches(count=6, size=256, photographs=every).images.std(axis=(1, 2)).min() > 5
    with pytest.raises(InputError, match="over the limit"):
        patches(count=10**8)
