"""Aligning by landmarks, masks, and other grids than pictures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import neurosim
from neurosim import InputError, Stimuli, load_stimuli

HEADER = "file,left_eye_x,left_eye_y,right_eye_x,right_eye_y"
LOOK = {
    "model": {"layers": {"retina": {"kind": "input"}}},
    "phases": {"look": {"steps": 1, "record": ["retina.rate"]}},
}


def face(places):
    """Smooth blobs at x + iy, for two eyes at ±14 and a mouth below them."""
    return sum(
        level * np.exp(-(abs(places - at) ** 2) / 50)
        for at, level in [(-14, 250), (14, 150), (30j, 90)]
    )


def photograph(shape, middle, step):
    rows, columns = np.indices(shape)
    return face((columns + 1j * rows - middle) / step)


UPRIGHT = photograph((64, 60), 29.5 + 15j, 1)
SHOTS = [((200, 170), 80 + 60j, 2 * np.exp(0.3j)), ((500, 640), 300 + 150j, 5 * np.exp(-0.5j))]


@pytest.fixture
def folder(tmp_path):
    rows = [HEADER]
    for index, (shape, middle, step) in enumerate(SHOTS):
        levels = photograph(shape, middle, step).round().astype(np.uint8)
        Image.fromarray(levels).save(tmp_path / f"{index}.png")
        eyes = middle - 14 * step, middle + 14 * step
        rows.append(f"{index}.png," + ",".join(f"{at.real:.3f},{at.imag:.3f}" for at in eyes))
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path


@pytest.mark.parametrize("align", [True, ["right_eye", "left_eye"]], ids=str)
def test_pictures_of_any_size_and_slant_come_out_alike(folder, align):
    stimuli = load_stimuli(folder, {"align": align, "resize": [64, 60]})
    assert_allclose(stimuli.images, [UPRIGHT] * 2, atol=3)
    assert_allclose(stimuli.landmarks["left_eye"], [[15, 15.5]] * 2)
    assert stimuli.labels["file"].tolist() == ["0.png", "1.png"]


def test_another_window(folder):
    stimuli = load_stimuli(folder, {"align": {"window": [48, 45], "row": 15, "distance": 14}})
    assert_allclose(stimuli.images[1], photograph((48, 45), 22 + 15j, 0.5), atol=8)


def test_shrinking_does_not_alias(tmp_path):
    stripes = np.tile([0.0, 200], (1, 400, 200))
    np.savez(tmp_path / "set.npz", images=stripes, left_eye=[[99, 144]], right_eye=[[99, 256]])
    assert_allclose(load_stimuli(tmp_path / "set.npz", {"align": True}).images, 100, atol=1)


def test_stimuli_from_python_are_aligned_too(run):
    shape, middle, step = SHOTS[0]
    eyes = {"a": middle - 14 * step, "b": middle + 14 * step}
    labels = {f"{name}_row": [at.imag] for name, at in eyes.items()}
    labels |= {f"{name}_column": [at.real] for name, at in eyes.items()}
    given = Stimuli(photograph(shape, middle, step)[None], labels)
    results = run(LOOK | {"data": {"align": ["a", "b"]}}, given)
    assert_allclose(results["look/retina.rate"][0], UPRIGHT, atol=3)


def test_rendered_heads_bring_their_outline_and_landmarks(write):
    settings = {"people": 4, "poses": 0, "wobble": 12, "size": [160, 160], "zoom": 0.8}
    settings["align"] = {"window": [96, 90], "row": 40, "distance": 20}
    dark, light = (load_stimuli("heads", settings | {"background": x}) for x in (0, 200))
    assert_allclose(1 - (light.images - dark.images) / 200, dark.maps["outline"], atol=1e-4)
    assert_allclose(dark.landmarks["right_eye"], [[40, 54.5]] * 4)
    assert (dark.landmarks["chin"][:, 0] > 65).all()
    assert neurosim.validate(write(LOOK | {"data": {"kind": "heads"} | settings})) is None


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("1.png,200,,300,100", '"left_eye_y" must be a number, but 1.png has none'),
        ("1.png,200,?,300,100", r'1.png has "\?"'),
        ("1.png,200,100,700,100", '"right_eye" of 1.png is at x = 700, y = 100, outside'),
        ("1.png,0.4,0.3,0.6,0.3", "of 1.png are less than a pixel apart"),
    ],
)
def test_a_faulty_landmark_is_named(folder, row, complaint):
    (folder / "labels.csv").write_text(f"{HEADER}\n0.png,50,50,100,50\n{row}")
    with pytest.raises(InputError, match=complaint):
        load_stimuli(folder, {"align": True})


@pytest.mark.parametrize(
    ("align", "complaint"),
    [
        (["left_eye", "rihgt_eye"], 'no landmark "rihgt_eye".*Did you mean "right_eye"'),
        (["left_eye"], "two landmarks"),
        ({"distance": 80}, "do not fit a window"),
    ],
)
def test_faulty_settings(folder, align, complaint):
    with pytest.raises(InputError, match=complaint):
        load_stimuli(folder, {"align": align})


def test_an_archives_mask_may_hide_nan(tmp_path):
    valid = np.arange(8) >= 1
    np.savez(tmp_path / "set.npz", images=np.where(valid, np.ones((3, 8)), np.nan), valid=valid)
    assert_array_equal(load_stimuli(tmp_path / "set.npz").images, [valid] * 3)
    assert load_stimuli(tmp_path / "set.npz", {"mirror": True}).valid.tolist() == [0, *[1] * 6, 0]
    halved = load_stimuli(tmp_path / "set.npz", {"resize": 4})
    assert_allclose(halved.images, [halved.valid] * 3, atol=1e-4)
    assert halved.valid[[0, 3]].tolist() == [False, True]


def test_a_mask_from_a_file(tmp_path):
    valid = np.tri(64, 60, dtype=bool)
    Image.fromarray(valid).save(tmp_path / "mask.png")
    np.save(tmp_path / "mask.npy", valid)
    whole = load_stimuli("heads", {"people": 1}).images
    for name in ("mask.png", "mask.npy"):
        stimuli = load_stimuli("heads", {"people": 1, "mask": tmp_path / name})
        assert_array_equal(stimuli.images, whole * valid)
        assert_array_equal(stimuli.valid, valid)
    with pytest.raises(InputError, match="is 64 × 60, but the stimuli are 32 × 30"):
        load_stimuli("heads", {"people": 1, "mask": tmp_path / name, "resize": [32, 30]})
    np.save(tmp_path / name, ~valid & valid)
    with pytest.raises(InputError, match="no valid point"):
        load_stimuli("heads", {"people": 1, "mask": tmp_path / name})


def test_a_nan_is_named(tmp_path):
    images = np.ones((3, 2, 2), np.float32)
    images[1, 1, 0] = np.nan
    with pytest.raises(InputError, match=r"nan at index \[1, 1, 0\], in b.png"):
        Stimuli(images, {"file": ["a.png", "b.png", "c.png"]})
    Image.fromarray(images[1]).save(tmp_path / "b.tif")
    with pytest.raises(InputError, match=r"b\.tif holds nan in row 1, column 0"):
        load_stimuli(tmp_path)


def test_copies_and_constant_stimuli_are_named_where_there_is_a_split(run):
    given = Stimuli(np.array([[1, 2], [3, 3], [1, 2], [5, 6]]), {"file": list("abcd")})
    copies, constant = run(LOOK | {"data": {"split": {"test": 0.5}}}, given).notes
    assert "c is a copy of a" in copies
    assert "constant, such as b" in constant
