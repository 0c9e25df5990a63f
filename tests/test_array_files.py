"""Stimuli from NumPy's and MATLAB's files."""

import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.sparse import csc_array

from neurosim import InputError, load_stimuli, read_array

IMAGES = np.arange(3 * 4 * 5).reshape(3, 4, 5)
STACKED = np.moveaxis(IMAGES, 0, -1)
PEOPLE, POSES = ["Zoë", "Al", "Zoë"], [0, 15, 200]


def cells(values):
    array = np.empty(len(values), object)
    array[:] = list(values)
    return array


def save_hdf5(path, variables):
    """Write format 7.3: MATLAB's header, then HDF5 with each array's axes reversed."""

    def write(group, name, values):
        if isinstance(values, csc_array):
            node = group.create_group(name)
            node.update(data=values.data, ir=values.indices, jc=values.indptr)
            node.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=values.shape[0])
            return node
        values, kind = np.asarray(values), "double"
        if values.dtype.kind == "U":
            values, kind = values.reshape(-1, 1).view(np.uint32).astype(np.uint16), "char"
            values[values == 0] = ord(" ")
        elif values.dtype.kind == "O":
            hidden = group.require_group("#refs#")
            links = [write(hidden, f"{name}{i}", cell).ref for i, cell in enumerate(values)]
            values, kind = np.array(links, h5py.ref_dtype), "cell"
        node = group.create_dataset(name, data=np.atleast_2d(values).T)
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            write(file, name, values)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[savemat, save_hdf5], ids=["v7", "v7.3"])
def mat(request, tmp_path):
    def mat(**variables):
        request.param(tmp_path / "set.MAT", variables)
        return tmp_path / "set.MAT"

    return mat


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", "? i1 u1 >i2 u2 i4 >u4 i8 u8 f2 f4 >f4 f8 g".split())
def test_arrays_keep_their_values(tmp_path, dtype, order):
    values = IMAGES % 2 if dtype == "?" else IMAGES if "u" in dtype else IMAGES - 30
    typed = np.asarray(values, dtype, order)
    np.save(tmp_path / "set.npy", typed)
    np.savez_compressed(tmp_path / "set.npz", Images=typed, pose=typed[:, 0, 1])
    savemat(tmp_path / "set.mat", {"images": typed, "pose": typed[:, 0, 1]})
    for path in tmp_path.iterdir():
        assert_array_equal(load_stimuli(path).images, values)


def test_labels_of_any_type(tmp_path):
    np.savez(
        tmp_path / "set.npz",
        images=IMAGES,
        identity=np.char.encode(PEOPLE),
        pose=np.uint8(POSES)[:, None],
        tilt=np.array([7.1, 0, 1], ">f4"),
        Part=["train", "test", "train"],
        frame_rate=25,
    )
    labels = load_stimuli(tmp_path / "set.npz").labels
    assert labels.keys() == {"identity", "pose", "tilt", "part"}
    assert labels["identity"].tolist() == PEOPLE
    assert (labels["pose"][0] - labels["pose"]).tolist() == [0, -15, -200]
    assert labels["tilt"].tolist() == [7.1, 0, 1]


def test_whole_numbers_resize_as_floats_do(tmp_path):
    np.save(tmp_path / "a.npy", np.uint8(IMAGES))
    # A linear filter keeps the mean of a ramp.
    assert_allclose(
        load_stimuli(tmp_path / "a.npy", {"resize": [1, 1]}).images.ravel(), [9.5, 29.5, 49.5]
    )


@pytest.mark.parametrize(
    "images",
    [IMAGES, STACKED, STACKED[:, :, None], cells(IMAGES)],
    ids=["first", "last", "one channel", "cells"],
)
def test_labels_tell_how_matlabs_images_are_stacked(mat, images):
    path = mat(images=images, identity=cells(PEOPLE), name=PEOPLE, pose=np.c_[POSES], rows=4)
    stimuli = load_stimuli(path)
    assert_array_equal(stimuli.images, IMAGES)
    labels = {name: values.tolist() for name, values in stimuli.labels.items()}
    assert labels == {"identity": PEOPLE, "name": PEOPLE, "pose": POSES}


@pytest.mark.parametrize(
    "variables",
    [
        {"faces": STACKED},
        {"images": STACKED[:3], "pose": POSES},
        {"images": STACKED[0], "time": POSES},
    ],
    ids=["no labels", "both fit", "a matrix"],
)
def test_an_axis_that_labels_cannot_tell_is_not_guessed(mat, variables):
    with pytest.raises(InputError, match=r'or 3\. Give the data "axis: first" or "axis: last"'):
        load_stimuli(path := mat(**variables))
    images = next(iter(variables.values()))
    assert_array_equal(load_stimuli(path, {"axis": "last"}).images, np.moveaxis(images, -1, 0))


def test_maps_and_masks_follow_the_axis(mat):
    stimuli = load_stimuli(mat(images=STACKED, depth=-STACKED, valid=IMAGES[0] % 2, pose=POSES))
    assert_array_equal(stimuli.maps["depth"], -IMAGES)
    assert_array_equal(stimuli.images, IMAGES * (IMAGES[0] % 2))


def test_arrays_with_other_names(mat):
    path = mat(fea=csc_array(IMAGES[:, 0] * 1.0), gnd=POSES)
    with pytest.raises(InputError, match=r"It has: fea, gnd.*columns: {images: fea}"):
        load_stimuli(path)
    stimuli = load_stimuli(path, {"columns": {"images": "fea", "pose": "gnd"}})
    assert_array_equal(stimuli.images, IMAGES[:, 0])
    assert stimuli.labels["pose"].tolist() == POSES


def test_a_matrix_of_weights_is_not_transposed(mat):
    assert_array_equal(read_array(mat(w=IMAGES[0])), IMAGES[0])


@pytest.mark.parametrize(
    ("name", "variables", "complaint"),
    [
        ("a.npz", {"images": STACKED, "pose": POSES}, '"axis: last"'),
        ("a.npz", {"images": IMAGES, "pose": [0, 1]}, '"pose" needs one value for each of 3'),
        ("a.npz", {"images": IMAGES * 1j}, "not complex"),
        ("a.npz", {"images": IMAGES[:0]}, "no stimuli"),
        ("a.mat", {"data": {"images": IMAGES}}, "save -struct"),
        ("a.mat", {"images": cells([IMAGES[0], IMAGES[0, 1:]])}, "not a plain array"),
    ],
)
def test_faulty_arrays(tmp_path, name, variables, complaint):
    path = tmp_path / name
    np.savez(path, **variables) if name == "a.npz" else savemat(path, variables)
    with pytest.raises(InputError, match=f"{name}: .*{complaint}"):
        load_stimuli(path)


def test_a_damaged_file_is_named(tmp_path, mat):
    np.save(tmp_path / "a.npy", IMAGES)
    np.savez(tmp_path / "a.npz", images=IMAGES)
    mat(images=IMAGES)
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for length in (0, 30, len(whole) - 20):
            path.write_bytes(whole[:length])
            with pytest.raises(InputError, match=f"{path.name} is not a whole"):
                load_stimuli(path)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("1.png", "x")
    with pytest.raises(InputError, match=r'"1\.png" in .*a\.npz is not a whole'):
        load_stimuli(tmp_path / "a.npz")


class LeavesATrace:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path):
    objects = cells([LeavesATrace(tmp_path / "trace")])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "b.npz", images=IMAGES[:1], identity=objects)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(objects))
    for name, subject in [("a.npy", "a.npy"), ("b.npz", '"identity" in'), ("c.npy", "c.npy")]:
        with pytest.raises(InputError, match=f"{subject} .*never loaded"):
            load_stimuli(tmp_path / name)
    assert not (tmp_path / "trace").exists()
