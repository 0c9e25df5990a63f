"""Structured weights and values that differ by unit, against SciPy and brute force."""

import numpy as np
import pytest
import scipy.io
import scipy.ndimage
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from neurosim import InputError
from neurosim.engines.native import channels


def wired(weights, post, record=("feed.weights", "a.rate"), moving=False, **connection):
    layers = {"eye": {"kind": "input"}, "a": {"shape": post, "equations": "rate = drive"}}
    if moving:
        layers["late"] = {"from": "eye", "equations": "rate <- input"}
    feed = {"from": "late" if moving else "eye", "to": "a.drive", "weights": weights, **connection}
    model = {"parameters": {"sigma": 1.5}, "layers": layers, "connections": {"feed": feed}}
    return {"model": model, "phases": {"go": {"steps": 1, "record": list(record)}}}


def matrix_of(run, weights, post, pre):
    """Return a connection's matrix, and check that it is what the connection applies."""
    images = np.random.default_rng(0).normal(size=(2, *pre))
    results = run(wired(weights, list(post)), images)
    matrix = results["go/feed.weights"].values
    assert_allclose(
        results["go/a.rate"].values.reshape(2, -1), images.reshape(2, -1) @ matrix.T, atol=1e-12
    )
    return matrix


def offsets(post, pre, wrap, extent):
    """The source's offset along each axis, for each pair of units, by brute force."""
    ends = [(np.indices(s).reshape(len(s), -1).T + 0.5) / s for s in (post, pre)]
    apart = ends[1][None] - ends[0][:, None]
    return np.where(wrap, (apart + 0.5 + 1e-12) % 1 - 0.5 - 1e-12, apart) * (extent or pre)


@pytest.mark.parametrize(
    ("post", "pre", "wrap", "extent", "radius"),
    [
        ((7,), (7,), False, None, None),
        ((8,), (8,), True, 6.0, None),
        ((4, 5), (4, 5), [True, False], [2.0, 10.0], None),
        ((6, 6), (6, 6), True, None, 2),
        ((3,), (8,), True, None, None),
        ((3, 4), (7, 6), [False, True], None, 2.1),
    ],
)
def test_weights_by_distance(run, post, pre, wrap, extent, radius):
    settings = {"wrap": wrap, "extent": extent, "radius": radius}
    weights = {"kind": "distance", "value": "exp(-(d / $sigma)^2) + dx / sigma", **settings}
    apart = offsets(post, pre, wrap, extent)
    d = np.linalg.norm(apart, axis=2)
    expected = (np.exp(-((d / 1.5) ** 2)) + apart[..., -1] / 1.5) * (d <= (radius or np.inf) + 1e-9)
    assert_allclose(matrix_of(run, weights, post, pre), expected, atol=1e-10)


def test_local_fields_read_every_channel_nearby(run):
    weights = {"kind": "local", "radius": 1.6, "value": "uniform(1, 2)"}
    matrix = matrix_of(run, weights, (3, 3), (2, 6, 6))
    near = np.linalg.norm(offsets((3, 3), (6, 6), False, None), axis=2) <= 1.6
    assert_array_equal(matrix != 0, np.tile(near, 2))
    assert len(np.unique(matrix[matrix != 0])) == 2 * near.sum()


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("path", ["matrix", "fourier", "brian2", "brian2 fourier"])
def test_convolution_is_scipys_correlation(run, monkeypatch, wrap, path):
    if "fourier" in path:
        monkeypatch.setattr(channels, "SMALL_MATRIX", 0)
        monkeypatch.setattr("neurosim.engines.brian2.script._MOST_SYNAPSES", 0)
    rng = np.random.default_rng(1)
    kernel, images = rng.normal(size=(3, 2, 4, 3)), rng.normal(size=(2, 2, 6, 5))
    spec = wired({"kind": "convolution", "kernel": kernel, "wrap": wrap}, [3, 6, 5], moving=True)
    spec["model"]["layers"]["b"] = {"shape": "eye", "equations": "rate = drive"}
    back = {"from": "a", "to": "b.drive", "weights": {"kind": "transpose", "of": "feed"}}
    spec["model"]["connections"]["back"] = back
    spec["phases"]["go"]["record"].append("b.rate")
    results = run(spec, images, engine="brian2" if "brian2" in path else "native")
    mode = "wrap" if wrap else "constant"
    expected = np.array(
        [
            [
                sum(
                    scipy.ndimage.correlate(x, k, mode=mode)
                    for x, k in zip(image, own, strict=True)
                )
                for own in kernel
            ]
            for image in images
        ]
    )
    assert_allclose(results["go/a.rate"], expected, atol=1e-12)
    echo = expected.reshape(2, -1) @ results["go/feed.weights"].values
    assert_allclose(results["go/b.rate"].values.reshape(2, -1), echo, atol=1e-11)


@pytest.mark.parametrize("inputs", [0, 7, 150])
def test_a_fixed_number_of_inputs(run, inputs):
    weights = {"kind": "random", "inputs": inputs, "diagonal": False}
    matrix = matrix_of(run, weights, (200,), (200,))
    assert_array_equal(matrix.sum(axis=1), inputs)
    assert matrix.max() <= 1 and not matrix.diagonal().any()
    # Each source is as likely as any other.
    assert matrix.sum(axis=0).std() == pytest.approx(np.sqrt(inputs * (1 - inputs / 199)), rel=0.2)


def test_synapses_by_chance(run):
    weights = {"kind": "random", "probability": 0.1, "value": "normal(5, $sigma)"}
    matrix = matrix_of(run, weights, (400,), (300,))
    counts, values = (matrix != 0).sum(axis=1), matrix[matrix != 0]
    assert_allclose([counts.mean(), counts.var()], [30, 27], rtol=0.15)
    assert_allclose([values.mean(), values.std()], [5, 1.5], rtol=0.03)


MATRIX = np.array([[1.5, 0, -2], [0, 4e-3, 1000]])
TABLES = {
    "plain": "1.5,0,-2\n0,4e-3,1000\n",
    "excel": "\ufeffWeights;;\r\n\r\na;b;c\r\n1,5;0;−2\r\n0;0,004;1000\r\n;;\r\n",
    "pandas": ",0,1,2\n0,1.5,0,-2\n1,0,0.004,1000\n",
    "pandas, no index": "0,1,2\n1.5,0,-2\n0,0.004,1000\n",
    "R": '"V1" "V2" "V3"\n"1" 1.5 0 -2\n"2" 0 0.004 1000\n',
    "named": "from\ta\tb\tc\nx\t1.5\t0\t-2\ny\t0\t0.004\t1000\n",
    "savetxt": "# made by NumPy\n 1.5e+00  0.0 -2\n 0  4e-03  1e+03\n",
    "quoted": '"1,5",0,-2,\n0,"0,004",1000,\n',
}


@pytest.mark.parametrize("form", [*TABLES, "npz", "named npz", "mat", "sparse npz", "sparse mat"])
def test_matrices_from_files(run, tmp_path, form):
    path = tmp_path / f"w.{'CSV' if form in TABLES else form[-3:]}"
    matrix = scipy.sparse.csc_array(MATRIX) if "sparse" in form else MATRIX
    if form in TABLES:
        path.write_text(TABLES[form], encoding="utf-8", newline="")
    elif "mat" in form:
        scipy.io.savemat(path, {"w": matrix})
    elif "sparse" in form:
        scipy.sparse.save_npz(path, matrix)
    else:
        np.savez(path, w=matrix, **({"other": [1]} if "named" in form else {}))
    weights = {"file": path.name, "array": "w" if form == "named npz" else None}
    assert_array_equal(matrix_of(run, weights, (2,), (3,)), MATRIX)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,,6\n", r"w.csv:2: value 2 of 3 is missing"),
        ("1,2,3\n4,5\n", r"w.csv:2: value 3 of 3 is missing"),
        ("1,2,3\n4,five,6\n", r'"five", not a number'),
        ("1;2;3,500\n4;5;6\n", "could be a decimal or in thousands"),
        ("1,2,nan\n4,5,6\n", r"holds nan at index \[0, 2\]"),
        ("a,b,c\n", "holds no numbers"),
    ],
)
def test_a_faulty_table_is_named(run, tmp_path, text, message):
    (tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run(wired({"file": "w.csv"}, 2), np.ones((1, 3)))


@pytest.mark.parametrize("sparse", [True, False])
def test_learning_keeps_sparsity_and_a_transpose_follows_it(run, both_engines, sparse):
    rng = np.random.default_rng(3)
    mask = rng.random((4, 6)) < (0.5 if sparse else 1)
    mask[2] = not sparse
    w, images = rng.normal(size=(4, 6)) * mask, rng.normal(size=(5, 6))
    text = "w <- w + 0.1 * (post * (pre - pre.echo - mean(pre)) + mark)"
    text += "\nmark <- 0.5 * w - max(pre) * 0.1"
    spec = wired({"kind": "sparse" if sparse else "dense", "file": w}, 4, rule={"equations": text})
    spec["model"]["layers"]["eye"] = {"kind": "input"}
    spec["model"]["layers"]["v"] = {"from": "eye", "equations": "rate = input\necho = back"}
    spec["model"]["connections"]["feed"]["from"] = "v"
    back = {"from": "a", "to": "v.back", "weights": {"kind": "transpose", "of": "feed"}}
    spec["model"]["connections"]["back"] = back
    record = [{"of": "feed.weights", "period": 2, "units": [3, 0]}, "back.weights"]
    spec["phases"]["go"] |= {"learn": "feed", "order": "given", "record": record}
    results, mark, course = run(spec, images, engine=both_engines), 0, []
    for x in images:
        y, mean = w @ x, mask @ x / mask.sum(axis=1).clip(1)
        most = np.where(mask, x, -9).max(axis=1, keepdims=True)
        change = y[:, None] * (x - y @ w - mean[:, None]) + mark
        w, mark = (w + 0.1 * change) * mask, 0.5 * w - most * 0.1
        course.append(w[[3, 0]])
    assert_allclose(results["go/feed.weights"], course[1::2], atol=1e-12)
    assert_array_equal(results["go/feed.weights"]["time"], [2, 4])
    assert_allclose(results["go/back.weights"], w.T, atol=1e-12)
    marks = results["go/feed.mark"]
    expected = mark[marks["post"], marks["pre"]] if sparse else mark[[3, 0]]
    assert_allclose(marks, expected, atol=1e-12)


def test_values_that_differ_by_unit(run, both_engines, tmp_path):
    (tmp_path / "gain.csv").write_text("gain\n" + "\n".join(map(str, range(600))))
    equations = "\n".join(
        [
            "listed <- gain + sheet",
            "drawn <- spread + 0 * other",
            "again <- spread",
            "other = normal(3, 2)",
            "place <- 100 * index(0) + position(-1) + index() / 1e6",
        ]
    )
    parameters = {
        "gain": "gain.csv",
        "sheet": np.ones((20, 30)),
        "top": 9,
        "spread": "uniform(5, $top)",
    }
    record = [f"a.{name}" for name in ("listed", "drawn", "again", "other", "place")]
    model = {"parameters": parameters, "layers": {"a": {"shape": [20, 30], "equations": equations}}}
    spec = {"model": model, "seeds": 2, "phases": {"go": {"steps": 1, "record": record}}}
    results = {
        name[5:]: x.values[:, 0]
        for name, x in run(spec, engine=both_engines).items()
        if name[:2] == "go"
    }
    rows, columns = np.indices((20, 30))
    assert_array_equal(results["listed"][0], 30 * rows + columns + 1)
    assert_allclose(results["place"][0], 100 * rows + columns / 30 + (30 * rows + columns) / 1e6)
    assert_array_equal(results["drawn"], results["again"])
    assert 5 <= results["drawn"].min() < 5.1 and 8.9 < results["drawn"].max() <= 9
    assert_allclose([results["other"].mean(), results["other"].std()], [3, 2], rtol=0.07)
    assert abs(np.corrcoef(results["drawn"].reshape(2, -1))[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("weights", "post", "message"),
    [
        ("zeros", 10**11, r"dense weights of 100000000000 × 3 would need 4,800.0 GB"),
        ({"kind": "random", "inputs": 2}, 10**11, r"synapses would need [\d,.]+ GB"),
        ({"kind": "random", "inputs": 4}, 2, "only 3 units"),
        ({"kind": "distance", "value": "1 / d"}, 3, "is inf at d = 0"),
        ({"kind": "distance", "value": "sigmma * d"}, 3, 'Did you mean "sigma"'),
        ({"kind": "local", "radius": 1}, [2, 2], "do not lie in one space"),
        ({"kind": "convolution", "kernel": [[1, 2], [3, 4]]}, 3, "cannot lead from 3 to 3"),
        ({"kind": "transpose", "of": "feed"}, 3, "not a connection with weights of its own"),
    ],
)
def test_impossible_weights(run, weights, post, message):
    with pytest.raises(InputError, match=message):
        run(wired(weights, post), np.ones((1, 3)))
