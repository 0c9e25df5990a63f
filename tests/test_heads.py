"""The rendered heads, and the truth that comes with them."""

import numpy as np
import pytest
from neurosim_plugins.heads.camera import CENTRE, FRAME
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import map_coordinates
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from neurosim import InputError, load_stimuli

STEADY = {"light_jitter": 0, "exposure_jitter": 0}


def heads(**settings):
    return load_stimuli("heads", settings)


def test_a_picture_depends_only_on_what_it_shows():
    many, few = heads(people=30, wobble=3), heads(people=2, poses=15, wobble=3)
    assert_allclose(few.images, many.images[[3, 8]], atol=1e-3)
    assert_array_equal(heads(people=30, wobble=3).images, many.images)
    assert abs(heads(people=2, poses=15, wobble=3, seed=1).images - few.images).mean() > 5


@pytest.mark.parametrize("seed", range(3))
def test_pixels_leave_something_to_learn_about_pose(seed):
    stimuli = heads(seed=seed)
    pixels, nearest = stimuli.images.reshape(200, -1), KNeighborsClassifier(1)
    accuracy = cross_val_score(nearest, pixels, stimuli.labels["identity"], cv=LeaveOneOut()).mean()
    assert 0.5 < accuracy < 0.9


def test_an_ensemble_has_a_long_and_falling_spectrum():
    images = heads(people=600, poses=0, **STEADY).images.reshape(600, -1)
    power = np.linalg.svd(images, compute_uv=False) ** 2 / images.size
    assert power[0] > 100 * power[10] > 1000 * power[100] > 5000 * power[400]
    # Well above what rounding to whole grey levels would put in any one mode.
    assert power[400] > 10 / 12 / 600


@pytest.mark.parametrize(
    "settings", [{}, {"mirror": True}, {"size": [128, 128], "resize": [96, 90]}], ids=str
)
def test_the_eyes_are_where_the_landmarks_say(settings):
    stimuli = heads(
        people=6,
        poses=[-20, 0, 20],
        tilts=[-10, 10],
        **{"size": [200, 180], "zoom": 1.5} | settings,
    )
    for name in ("left_eye", "right_eye"):
        for image, (row, column) in zip(stimuli.images, stimuli.landmarks[name], strict=True):
            reach = 0.5 * 1.5 / FRAME * image.shape[0]
            pupil, *white = map_coordinates(
                image, [[row] * 3, column + np.array([0, -1.7, 1.7]) * reach], order=1
            )
            assert pupil < 0.7 * max(white)


def test_poses_are_exact_and_signed_as_documented():
    stimuli = heads(people=1, poses=[-30, 0, 30, -90], size=[100, 100])
    right, front, left, profile = stimuli.landmarks["nose"][:, 1] - 49.5
    assert right > front > left
    assert_allclose(right, front * np.cos(np.pi / 6) + profile * np.sin(np.pi / 6), atol=1e-4)
    down, up = heads(people=1, poses=0, tilts=[-20, 20]).landmarks["nose"][:, 0]
    assert down > up


def test_the_outline_is_where_the_background_is_hidden():
    dark, light = (heads(people=3, background=level, zoom=0.7) for level in (0, 200))
    assert_allclose(1 - (light.images - dark.images) / 200, dark.maps["outline"], atol=1e-4)
    assert_array_equal(dark.maps["outline"][:, [0, 32], [0, 30]], [[0, 1]] * 15)
    scenes = heads(people=1, background="clutter", zoom=0.5).images[:, :10]
    assert scenes.std(axis=(1, 2)).min() > 5 < scenes.mean(axis=(1, 2)).std()


def test_the_radius_map_is_the_head_in_the_picture():
    radius = heads(people=4, show="radius").images
    assert radius.shape == (4, 64, 128)
    outlines = heads(people=4, poses=-90, size=[280, 400], zoom=0.8).maps["outline"]
    scale = 280 * 0.8 / FRAME
    for one, outline in zip(radius, outlines, strict=True):
        assert np.argmax(one[30:42, 44:84].max(axis=0)) + 44 in range(62, 66)
        nose = (np.flatnonzero(outline[150:190].max(axis=0) > 0.5)[-1] - 199.5) / scale + CENTRE[2]
        assert one[30:42, 60:68].max() == pytest.approx(nose, abs=0.25)


def test_the_lamp_lights_its_own_side():
    for side, sign in ((60, 1), (-60, -1)):
        images = heads(people=5, poses=0, light=[side, 0], **STEADY).images
        assert sign * (images[:, 30:45, 18:28].mean() - images[:, 30:45, 32:42].mean()) > 20


def test_too_many_pixels_are_refused():
    with pytest.raises(InputError, match="over the limit"):
        heads(people=10**7)
