"""The V1 layers, against scikit-image and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.stats import zscore
from skimage.filters import gabor

from neurosim import InputError

IMAGES = np.random.default_rng(0).uniform(0, 255, (3, 48, 40))


def through(run, images, *layers, learn=(), **options):
    named = {"layer0": {"kind": "input"}}
    named |= {f"layer{i + 1}": layer | {"from": f"layer{i}"} for i, layer in enumerate(layers)}
    last = f"layer{len(layers)}"
    phases = {
        "fit": {"steps": 1, "learn": list(learn)},
        "go": {"steps": 1, "record": f"{last}.rate"},
    }
    return run({"model": {"layers": named}, "phases": phases, **options}, images)[f"go/{last}.rate"]


@pytest.mark.parametrize(("bandwidth", "precision"), [(1, "double"), (1.5, "single")])
def test_gabor_energy_is_scikit_images(run, bandwidth, precision):
    layer = {"kind": "gabor", "wavelengths": [8, 3], "orientations": 3, "bandwidth": bandwidth}
    energy = through(run, IMAGES, layer, precision=precision)
    assert energy.shape == (3, 6, 6, 5)
    channels = [(w, k * np.pi / 3) for w in (8, 3) for k in range(3)]
    for channel, (wavelength, angle) in enumerate(channels):
        real, imaginary = gabor(IMAGES[1], 1 / wavelength, angle, bandwidth, n_stds=7)
        assert_allclose(
            energy[1, channel], (real**2 + imaginary**2)[4::8, 4::8], rtol=1e-3, atol=1e-4
        )


@pytest.mark.parametrize("orientations", [1, 2, 4, 5])
def test_gabor_energy_in_tiles_and_batches(run, monkeypatch, orientations):
    monkeypatch.setattr("neurosim_plugins.vision.gabor._BATCH_PIXELS", 2 * IMAGES[0].size)
    layer = {"kind": "gabor", "wavelengths": 3, "orientations": orientations, "spacing": 1}
    energy = through(run, IMAGES, layer)
    for image, turn in np.ndindex(energy.shape[:2]):
        real, imaginary = gabor(IMAGES[image], 1 / 3, turn * np.pi / orientations, n_stds=9)
        assert_allclose(energy[image, turn], real**2 + imaginary**2, rtol=1e-6, atol=1e-6)


def test_a_complex_cell_ignores_phase(run):
    phases = np.linspace(0, np.pi, 5)[:, None, None]
    stripes = np.cos(2 * np.pi * np.arange(96) / 8 + phases) * np.ones((96, 1))
    energy = through(run, stripes, {"kind": "gabor", "wavelengths": 8})[:, :, 6, 6]
    assert_allclose(energy, [[0.25, 0, 0, 0]] * 5, atol=1e-3)


def test_gabor_needs_pictures(run):
    with pytest.raises(InputError, match="rows × columns"):
        through(run, IMAGES[:, 0], {"kind": "gabor"})


def test_blur_is_scipys(run):
    blurred = through(run, IMAGES, {"kind": "blur", "horizontal": 9, "vertical": 0.7})
    assert_allclose(blurred, gaussian_filter(IMAGES, (0, 0.7, 9), truncate=8), rtol=1e-6)


def test_divisive_normalisation_removes_contrast_and_leaves_a_blank_blank(run):
    images = IMAGES[0] * np.array([1, 7, 0])[:, None, None]
    plain = through(run, images, {"kind": "divisive", "floor": 0})
    assert_allclose(plain, [IMAGES[0] / IMAGES[0].sum(axis=0)] * 2 + [0 * IMAGES[0]])
    softened = through(run, images, {"kind": "divisive", "floor": 1})
    assert_allclose(softened[0], softened[1])
    assert softened[0].sum("row").mean() == pytest.approx(0.5, abs=0.01)


def test_scores_split_into_on_and_off(run):
    images = IMAGES.copy()
    images[:, 0] = 0.1
    on, off = np.split(
        through(run, images, {"kind": "zscore"}, {"kind": "on_off"}, learn=["layer1"]).values, 2, 1
    )
    assert_allclose((on - off)[:, 1:], zscore(IMAGES)[:, 1:])
    assert_array_equal([on[:, 0], off[:, 0]], 0)
    assert_array_equal(np.minimum(on, off), 0)
