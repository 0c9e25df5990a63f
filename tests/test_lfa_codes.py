"""LFA's reconstructions and measures, against the paper's equations written out in full."""

import math
import tracemalloc

import numpy as np
import pytest
from neurosim_plugins.heads.figures import view
from neurosim_plugins.lfa import LFA
from neurosim_plugins.lfa.codes import Code, Whitening, frontier, hybrid_codes, uniform_grid
from neurosim_plugins.lfa.outline import distances_to_edge, estimated_object
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import gaussian_filter
from sklearn.neighbors import KNeighborsClassifier

import neurosim
from neurosim import InputError, Stimuli

MODES, VALUES, TRAINED = 30, 13, 60


def ensemble(shape, count=TRAINED + 6):
    noise = np.random.default_rng(0).normal(size=(count, *shape))
    return 100 + 60 * gaussian_filter(noise, [0, *[1.5] * len(shape)]) + 2 * noise


def parted(images, **labels):
    return Stimuli(
        images, {"part": np.where(np.arange(len(images)) < TRAINED, "train", "test")} | labels
    )


IMAGES = ensemble((12, 9))
TRAIN, TEST = np.split(IMAGES.reshape(len(IMAGES), -1), [TRAINED])
_, STRENGTHS, ALL_MODES = np.linalg.svd(TRAIN, full_matrices=False)
Q, LAMBDA = ALL_MODES[:MODES].T, STRENGTHS[:MODES] ** 2 / TRAIN.size


def measured(run, stimuli=None, modes=MODES, **readouts):
    rule = {"kind": "lfa", "of": "retina", "modes": modes}
    spec = {
        "model": {
            "layers": {
                "retina": {"kind": "input"},
                "box": {"kind": "random_box", "from": "retina", "share": 0.25},
                "inverted": {"kind": "reverse", "from": "retina"},
                "output": {"shape": "retina", "equations": "rate = drive\nspread = predicted"},
                "whitened": {"shape": MODES, "equations": "rate = drive"},
            },
            "connections": {
                "K": {"from": "retina", "to": "output.drive", "rule": rule},
                "P": {"from": "retina", "to": "output.predicted", "rule": rule | {"power": 0}},
                "W": {
                    "from": "retina",
                    "to": "whitened.drive",
                    "rule": rule | {"kind": "lfa_modes", "modes": MODES, "power": 1},
                },
            },
        },
        "phases": {
            "fit": {"steps": 1, "learn": ["K", "P", "W"], "record": ["retina.rate"]},
            "show": {
                "stimuli": "test",
                "steps": 1,
                "record": [
                    f"{x}.rate" for x in ("retina", "box", "inverted", "output", "whitened")
                ],
            },
        },
        "readouts": readouts,
    }
    return run(spec, parted(IMAGES) if stimuli is None else stimuli)


def code(kind, **settings):
    return {"kind": kind, "of": "show/retina.rate", "kernel": "K", "values": VALUES} | settings


def flat(array):
    return array.values.reshape(len(array), -1)


def predicted(gram, signal, points):
    """Equations 16 and 18."""
    return gram[:, points] @ np.linalg.solve(gram[np.ix_(points, points)], signal[points])


def serial(gram, signal, count):
    points = []
    for _ in range(count):
        points.append(np.abs(signal - predicted(gram, signal, points)).argmax())
    return points


def hybrid(image, first, count):
    local, root = Q[:, first:], np.sqrt(LAMBDA[first:])
    output, gram = local @ (image @ local / root), local @ local.T
    estimate = predicted(gram, output, serial(gram, output, count - first))
    return Q[:, :first] @ (image @ Q[:, :first]) + local @ (estimate @ local * root)


def test_principal_components_and_the_hybrid_count_every_value(run):
    hybrids = {f"g{n}": code("lfa_reconstruction", global_modes=n, up_to=99) for n in (0, 1, 5)}
    results = measured(run, pca=code("pca_reconstruction"), **hybrids)
    expected = TEST @ Q[:, :VALUES] @ Q[:, :VALUES].T
    assert_allclose(flat(results["pca.images"]), expected)
    assert results.summary["pca_mse"] == pytest.approx(np.mean((expected - TEST) ** 2))
    for first in (0, 1, 5):
        assert_allclose(flat(results[f"g{first}.images"]), [hybrid(x, first, VALUES) for x in TEST])
    curve = results["g5.curve"]
    for count in curve["count"].values:
        rebuilt = [hybrid(image, min(5, count), count) for image in TEST]
        assert curve.sel(count=count) == pytest.approx(np.mean((rebuilt - TEST) ** 2))
    assert curve[-1] == pytest.approx(np.mean((TEST @ Q @ Q.T - TEST) ** 2))


def test_the_grid_is_interpolated_about_the_first_mode(run):
    results = measured(run, grid=code("grid_reconstruction"))
    rows, columns = [1, 4, 7, 10], [1, 4, 7]
    places = np.moveaxis(np.indices((12, 9)), 0, -1).clip(1, [10, 7])
    for image, found in zip(TEST, results["grid.images"].values, strict=True):
        mean = (Q[:, 0] * (image @ Q[:, 0])).reshape(12, 9)
        samples = (image.reshape(12, 9) - mean)[np.ix_(rows, columns)]
        assert_allclose(found, mean + RegularGridInterpolator((rows, columns), samples)(places))
    assert [len(at) for at in uniform_grid(np.ones((64, 60), bool), 63)] == [9, 7]
    half = np.arange(100) < 50
    assert half[uniform_grid(half, 10)[0]].sum() == 10


def test_direct_sparsification_is_the_serial_algorithm_with_r(run):
    results = measured(run, modes="all", direct=code("direct_reconstruction"))
    gram = TRAIN.T @ TRAIN
    expected = [predicted(gram, image, serial(gram, image, VALUES)) for image in TEST]
    assert_allclose(flat(results["direct.images"]), expected, rtol=1e-6)


def test_the_other_criterion_leaves_the_lowest_total_error():
    lfa, gram = LFA(MODES).fit(TRAIN), Q @ Q.T
    picks = lfa.select(TEST[:2], 6, criterion="total")
    for output, found in zip(lfa.transform(TEST[:2]), picks.tolist(), strict=True):
        for step, point in enumerate(found):
            errors = {
                x: np.sum((output - predicted(gram, output, [*found[:step], x])) ** 2)
                for x in set(range(len(gram))) - set(found[:step])
            }
            assert point == min(errors, key=errors.get)
    assert (picks != lfa.select(TEST[:2], 6)).any()


def test_points_that_single_precision_cannot_tell_apart():
    twins = np.hstack([TRAIN, TRAIN * (1 + 1e-9)])
    assert (LFA(MODES).fit(twins).select(np.hstack([TEST, TEST]) * 1e-60, VALUES) >= 108).all()


def test_errors_can_be_taken_from_another_recording_in_some_places(run):
    pca = code("pca_reconstruction", truth="show/inverted.rate", where="show/box.rate")
    results = measured(run, pca=pca)
    boxes = results["show/box.rate"].values
    assert_array_equal(boxes.sum(axis=(1, 2)), boxes.any(1).sum(1) * boxes.any(2).sum(1))
    assert_array_equal(boxes.sum(axis=(1, 2)), 6 * 4)
    squares = (results["pca.images"].values - IMAGES[TRAINED:, ::-1]) ** 2
    assert results.summary["pca_mse"] == pytest.approx(squares[boxes == 1].mean())


def test_bits_are_those_of_an_ideal_code_with_positions():
    values = np.array([[0.2, -7.3, 90.0]])
    rounded, bits = Code(values, np.array([1.0, 5, 10]), abs, 3).rounded(2)
    density = stats.logistic(scale=np.array([1, 5, 10]) * math.sqrt(3) / math.pi)
    assert_array_equal(rounded, [[0, -8, 90]])
    chances = density.sf(abs(rounded) - 1) - density.sf(abs(rounded) + 1)
    assert bits == pytest.approx(3 - np.log2(chances).sum())
    (sparse,) = hybrid_codes(Whitening(Q, LAMBDA**-0.5), TEST, [5], 2)
    assert 2**sparse.position_bits == pytest.approx(108 * 107 * 106 / 6)
    least = frontier(np.array([0, 1, 2, 4, 5]), np.array([8, 7, 4, 2, 3]), np.arange(6))
    assert_allclose(least, [8, 6, 4, 3, 2, 2])


def test_no_code_beats_the_rate_distortion_bound(run):
    variances = 400 / np.arange(1, 41) ** 2
    images = np.random.default_rng(1).normal(size=(1500, 40)) * np.sqrt(variances)
    stimuli = Stimuli(images, {"part": np.repeat(["train", "test"], [1000, 500])})
    results = measured(run, stimuli, pca=code("pca_reconstruction", up_to=MODES, bits=30))
    levels = np.minimum(np.geomspace(400, 0.1, 500)[:, None], variances)
    bound = np.interp(30, np.log2(variances / levels).sum(axis=1) / 2, levels.mean(axis=1))
    # Rounding each value on its own costs at most 1.53 dB.
    assert bound < results.summary["pca_bits_mse"] < 1.45 * bound


def test_the_crossover_is_chosen_on_people_left_out_of_the_fit(run):
    people = np.arange(len(IMAGES)) // 20
    of_ensemble = {"of": "fit/retina.rate", "modes": MODES}
    readouts = {
        "spectrum": {"kind": "spectrum"} | of_ensemble,
        "best": {"kind": "crossover", "values": VALUES} | of_ensemble,
        "hybrid": code("lfa_reconstruction", crossover="best"),
    }
    results = measured(run, parted(IMAGES, identity=people), **readouts)
    errors = []
    for person in range(3):
        own = people[:TRAINED] == person
        basis = np.linalg.svd(TRAIN[~own], full_matrices=False)[2][:VALUES]
        errors.append((TRAIN[own] @ basis.T @ basis - TRAIN[own]) ** 2)
    curve = results["best.errors"]
    assert curve.sel(global_modes=VALUES) == pytest.approx(np.mean(errors))
    assert results.summary["best"] == curve.idxmin()
    rebuilt = [hybrid(image, int(curve.idxmin()), VALUES) for image in TEST]
    assert_allclose(flat(results["hybrid.images"]), rebuilt)
    assert_allclose(results["spectrum.ratios"], LAMBDA / LAMBDA[0])
    others = np.concatenate([IMAGES[:TRAINED], IMAGES[TRAINED:] ** 0.5])
    assert measured(run, parted(others, identity=people), **readouts)["best.errors"].equals(curve)


def test_unlabelled_mirror_images_stay_together_in_validation(run):
    twins = np.concatenate([IMAGES[:30], IMAGES[:30, :, ::-1], IMAGES[TRAINED:]])
    mirrored, best = np.arange(66) // 30 == 1, {"kind": "crossover", "of": "fit/retina.rate"}
    best |= {"modes": MODES, "values": VALUES}
    without, labelled = (
        measured(run, parted(twins, mirrored=mirrored, **labels), best=best)["best.errors"]
        for labels in ({}, {"identity": np.arange(66) % 30 + 100})
    )
    assert_allclose(without, labelled)


def test_the_smooth_hybrid_is_the_hard_one_if_exact_and_wieners_filter_if_global(run):
    results = measured(
        run,
        hard=code("lfa_reconstruction", global_modes=5),
        smooth=code("smooth_hybrid", global_modes=5),
        wiener=code("smooth_hybrid", global_modes=VALUES, uncertainty=0.03),
    )
    for name in ("smooth.curve", "smooth.hard_curve"):
        assert results[name][0] == pytest.approx(results.summary["hard_mse"])
    assert_allclose(results["wiener.trust"], (LAMBDA / (LAMBDA + 0.03**2 * LAMBDA[0]))[:VALUES])
    added = results.summary["wiener_hard_mse"] - float(results["wiener.hard_curve"][0])
    assert added == pytest.approx(VALUES * 0.03**2 * LAMBDA[0], rel=0.4)


SMALL = {"modes": MODES, "points": VALUES, "data.resize": None, "data.mirror": None}


@pytest.mark.parametrize("shape", [(120,), (4, 5, 6)], ids=["signals", "volumes"])
def test_any_grid(shape, tmp_path):
    images, overrides = (
        ensemble(shape, 100),
        SMALL | {"figures.errors": None, "figures.smooth": None},
    )
    summary = neurosim.run("lfa-reconstruction", images, tmp_path, overrides=overrides).summary
    assert (tmp_path / "figures" / "reconstructions.png").exists()
    assert summary["floor_mse"] < summary["hybrid_mse"] < summary["total_power"]
    # Only the uniform grid knows how the points are laid out.
    shuffled = images.reshape(100, -1)[:, np.random.default_rng(0).permutation(120)]
    again = neurosim.run("lfa-reconstruction", shuffled, overrides=SMALL).summary
    for name in ("pca_mse", "lfa_mse", "hybrid_mse"):
        assert again[name] == pytest.approx(summary[name])
    assert again["subsample_mse"] > summary["subsample_mse"]


def test_a_mask_gives_the_results_of_the_valid_points_alone(tmp_path):
    valid = np.tri(12, 9, 2, dtype=bool)
    np.savez(tmp_path / "set.npz", images=np.where(valid, IMAGES, np.nan), valid=valid)
    masked, alone = (
        neurosim.run("lfa-reconstruction", data, overrides=SMALL).summary
        for data in (tmp_path / "set.npz", IMAGES[:, valid])
    )
    assert masked.pop("subsample_mse") < masked["total_power"] * 1.5
    del alone["subsample_mse"]
    assert masked == pytest.approx(alone)


def test_many_examples_of_few_points_need_no_square_matrix():
    images = np.random.default_rng(0).normal(size=(8000, 8)) * np.arange(1, 9)
    tracemalloc.start()
    lfa = LFA().fit(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * images.nbytes
    assert_allclose(lfa.eigenvalues_, np.linalg.svd(images, compute_uv=False) ** 2 / images.size)


def test_copies_and_constant_images_give_a_right_result_or_are_named(run):
    images = IMAGES.copy()
    images[7], images[9], images[-1], images[-2] = images[3], 0, 0, 50
    stimuli = parted(images, file=[f"{index}.png" for index in range(len(images))])
    results = measured(run, stimuli, lfa=code("lfa_reconstruction", values=MODES))
    basis = np.linalg.svd(images[:TRAINED].reshape(TRAINED, -1), full_matrices=False)[2][:MODES]
    expected = images[TRAINED:].reshape(6, -1) @ basis.T @ basis
    assert_allclose(flat(results["lfa.images"]), expected, atol=1e-6)
    spectrum = {"kind": "spectrum", "of": "fit/retina.rate", "modes": 59}
    with pytest.raises(
        InputError, match=r"7\.png is a copy of 3\.png and 9\.png is blank. Ask for 58"
    ):
        measured(run, stimuli, 59, spectrum=spectrum)
    with pytest.raises(InputError, match="stimulus 7 is a copy of stimulus 3"):
        LFA(59).fit(images[:TRAINED].reshape(TRAINED, -1))
    with pytest.raises(InputError, match="image 1 holds NaN at pixel 0"):
        LFA(1).fit([[1, 2], [np.nan, 3]])


@pytest.mark.parametrize(
    ("readout", "complaint"),
    [
        (code("lfa_reconstruction", values=31), "31 values are more than the 30 modes"),
        (code("pca_reconstruction", kernel="W"), '"W" is not K'),
        (code("pca_reconstruction", of="show/whitened.rate"), "has 30 units"),
        (code("pca_reconstruction", truth="fit/retina.rate"), "of different stimuli"),
        (code("lfa_reconstruction", crossover="show/box.rate"), "not a number of modes"),
        ({"kind": "field_profile", "of": "K", "reach": 5}, "no unit is 5 or more"),
    ],
)
def test_faulty_readouts(run, readout, complaint):
    with pytest.raises(InputError, match=complaint):
        measured(run, faulty=readout)


def test_a_noise_filter_that_swamps_the_data_is_refused():
    with pytest.raises(InputError, match='Lower its "noise"'):
        neurosim.run("lfa-reconstruction", IMAGES / 255, overrides=SMALL | {"noise": 0.25})


def test_the_profile_of_a_stationary_ensemble_is_its_whitening_filter(run):
    # Every shift of one signal: the correlation is circulant, and its modes are Fourier's.
    amplitudes = 1 / (0.2 + np.abs(np.fft.fftfreq(TRAINED)))
    signal = np.fft.ifft(amplitudes).real
    stimuli = parted(np.array([np.roll(signal, shift) for shift in range(TRAINED + 1)]))
    profiles = {name: {"kind": "field_profile", "of": name} for name in "KP"}
    results = measured(run, stimuli, "all", **profiles)
    kernel = np.fft.ifft(1 / amplitudes).real
    assert_allclose(results["K.profile"], kernel[:5] / kernel[0], atol=1e-9)
    assert results.summary["K_surround"] == pytest.approx(2 * kernel[1:5].sum() / kernel[0])
    assert_allclose([results.summary["K_likeness"], results.summary["P_own_share"]], 1)
    assert measured(run, stimuli, 31, **profiles).summary["P_own_share"] == pytest.approx(31 / 60)


def test_points_are_scored_against_the_outline(run):
    assert_array_equal(distances_to_edge(np.arange(5) < 2), [1.5, 0.5, 0.5, 1.5, 2.5])
    outline = np.broadcast_to(np.arange(9) < 3, IMAGES.shape)
    results = measured(
        run,
        Stimuli(IMAGES, parted(IMAGES).labels, {"outline": outline}),
        serial={"kind": "serial", "output": "show/output.rate", "gram": "P", "points": VALUES},
        near={"kind": "on_outline", "of": "serial.order"},
    )
    lfa = LFA(MODES).fit(TRAIN)
    points, outputs = lfa.select(TEST, VALUES), lfa.transform(TEST)
    assert results.summary["near_share"] == pytest.approx(np.isin(points % 9, [1, 2, 3, 4]).mean())
    assert results.summary["near_chance"] == pytest.approx(4 / 9)
    assert_allclose(flat(results["serial.predicted"]), lfa.predict_outputs(TEST, points))
    picked = [np.isin(np.arange(108), own) for own in points]
    assert_allclose(flat(results["serial.code"]), outputs * picked)


def test_an_estimated_outline_is_close_to_the_true_one():
    settings = {"people": 12, "poses": 0, "zoom": 0.8, "background": 240, "resize": [96, 90]}
    heads = neurosim.load_stimuli("heads", settings)
    estimates = np.array([estimated_object(image, 35) for image in heads.images])
    truth = heads.maps["outline"] > 0.5
    assert (estimates & truth).sum() / (estimates | truth).sum() > 0.95


def test_a_cylinder_is_seen_with_its_front_to_the_viewer():
    (rows, columns), light = view(np.full((20, 72), 5.0), 20, turn=30)
    assert light.shape[0] / light.shape[1] == pytest.approx(2, rel=0.02)
    across = np.linspace(-1, 1, light.shape[1])[20:-20]
    angles = (columns[200, 20:-20] + 0.5) * 5 - 180
    assert_allclose(angles, np.degrees(np.arcsin(across)) + 30, atol=1.5)
    assert_allclose(rows[1:-1, 100], np.linspace(0, 19, len(rows))[1:-1], atol=0.1)
    assert light[200, 60] > light[200, -60]


def test_entropy_and_recognition_of_the_output(run):
    people = np.arange(100) % 4
    stimuli = parted(ensemble((12, 9), 100) + 9 * np.eye(4, 9)[people, None], identity=people)
    match = {"kind": "nearest_neighbour", "of": "show/output.rate"}
    results = measured(
        run,
        stimuli,
        entropy={"kind": "pixel_entropy", "of": "show/output.rate", "step": 3},
        across=match | {"among": "show/inverted.rate", "metric": "cityblock"},
        near=match | {"metric": "cityblock"},
    )
    outputs, whitened = flat(results["show/output.rate"]), flat(results["show/whitened.rate"])
    assert_allclose(outputs @ outputs.T, whitened @ whitened.T, atol=1e-6)
    counts = [np.unique(unit, return_counts=True)[1] for unit in np.round(outputs.T / 3)]
    assert_allclose(
        results["entropy.map"].values.ravel(), [stats.entropy(c, base=2) for c in counts]
    )
    people = people[TRAINED:]
    for name, known in (("near", outputs), ("across", flat(results["show/inverted.rate"]))):
        right = [
            KNeighborsClassifier(1, metric="cityblock")
            .fit(np.delete(known, index, 0), np.delete(people, index))
            .score(outputs[[index]], people[[index]])
            for index in range(len(people))
        ]
        assert_allclose(results[f"{name}.correct"], right)
