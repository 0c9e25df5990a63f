"""Reading users' images, labels and arrays, and preparing them."""

import urllib.error

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from neurosim import InputError, load_stimuli

RAMP = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)


@pytest.fixture
def folder(tmp_path):
    for index in range(3):
        Image.fromarray(RAMP + index).save(tmp_path / f"é{index}.png")
    return tmp_path


CLEAN = "file,identity,pose\né0.png,010,-15\né1.png,Zoë,7.5\né2.png,010,30\n"
TABLES = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").replace("7.5", "7,5").encode(),
    "title and gaps": ("Faces, 2026\n\n" + CLEAN.replace("\n", "\n,,\n")).encode(),
    "header": CLEAN.replace("file,identity,pose", " File , IDENTITY,Pose,").encode(),
    "degrees": CLEAN.replace("-15", "−15°").replace("30", "+30 deg").encode(),
    "letter case": CLEAN.replace(".png", ".PNG").encode(),
}


@pytest.mark.parametrize("form", TABLES)
def test_labels_as_people_save_them(folder, form):
    (folder / "Labels.CSV").write_bytes(TABLES[form])
    stimuli = load_stimuli(folder)
    assert_array_equal(stimuli.images, [RAMP, RAMP + 1, RAMP + 2])
    assert stimuli.labels["identity"].tolist() == ["010", "Zoë", "010"]
    assert stimuli.labels["pose"].tolist() == [-15, 7.5, 30]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("é1", "é9", 'labels.csv:3: "é9.png" does not exist'),
        ("é1", "é0", "twice"),
        ("file,", "picture,", 'column called "file"'),
        ("7.5", "7,5", "labels.csv:3: this row has more cells"),
        ("7.5", '"1,234"', "decimal or in thousands"),
        ("é1.png", "", "no file"),
        ("Zoë", '"Zoë', "labels.csv:3: a quote opens"),
    ],
)
def test_faulty_labels(folder, old, new, complaint):
    (folder / "labels.csv").write_text(CLEAN.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=complaint):
        load_stimuli(folder)


def test_a_folder_for_each_identity_in_natural_order(tmp_path):
    names = ["s2/2.pgm", "s2/10.PNG", "s10/1.bmp"]
    for index, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(RAMP + index).save(tmp_path / name)
    for litter in ("README", ".DS_Store", "s2/._2.pgm", "s2/Thumbs.db"):
        (tmp_path / litter).write_text("x")
    stimuli = load_stimuli(tmp_path)
    assert stimuli.labels["file"].tolist() == names
    assert stimuli.labels["identity"].tolist() == ["s2", "s2", "s10"]
    assert_array_equal(stimuli.images[:, 0, 0], [0, 1, 2])


def test_every_depth_shares_one_scale(tmp_path):
    grey = Image.fromarray(RAMP)
    turned = Image.Exif()
    turned[0x0112] = 6
    grey.rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned)
    for mode, name in [
        ("RGB", "rgb.png"),
        ("RGBA", "alpha.png"),
        ("P", "palette.gif"),
        ("CMYK", "ink.tif"),
    ]:
        grey.convert(mode).save(tmp_path / name)
    for name in ("deep.png", "deep.tiff", "deep.pgm"):
        Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / name)
    Image.fromarray(RAMP.astype(np.float32) / 255).save(tmp_path / "float.tif")
    images = load_stimuli(tmp_path).images
    assert_allclose(images, np.broadcast_to(RAMP, (9, 4, 6)), atol=1e-4)


def test_faulty_images_are_named(folder):
    Image.fromarray(RAMP.T).save(folder / "é3.png")
    with pytest.raises(InputError, match=r"é3.png is 6 × 4.*resize"):
        load_stimuli(folder)
    assert load_stimuli(folder, {"resize": [2, 3]}).images.shape == (4, 2, 3)
    (folder / "é3.png").write_bytes((folder / "é0.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"é3\.png"):
        load_stimuli(folder)


@pytest.fixture
def archive(tmp_path):
    images = np.asfortranarray(np.arange(20 * 6, dtype=np.int16).reshape(20, 2, 3) - 50)
    labels = {"identity": np.repeat(list("edcba"), 4), "pose": np.tile([-15, 0, 15, 15], 5)}
    np.savez(tmp_path / "set.npz", images=images, **labels)
    return tmp_path / "set.npz"


def test_arrays_keep_their_values(archive):
    assert_array_equal(load_stimuli(archive).images.ravel(), np.arange(120) - 50)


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


@pytest.mark.parametrize("name", ["photo.heic", "pages.tif"])
def test_no_picture_is_passed_over(folder, name):
    Image.fromarray(RAMP).save(
        folder / "pages.tif", save_all=True, append_images=[Image.fromarray(RAMP)]
    )
    (folder / "pages.tif").rename(folder / name)
    if name == "photo.heic":
        (folder / name).write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=name):
        load_stimuli(folder)


def test_identities_that_are_equal_as_numbers_stay_apart(folder):
    (folder / "labels.csv.txt").write_text(
        "file,identity\né0.png,1.1\né1.png,1.10", encoding="utf-8"
    )
    assert load_stimuli(folder).labels["identity"].tolist() == ["1.1", "1.10"]
