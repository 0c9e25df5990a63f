"""The workloads. Each writes its inputs to a folder, and yields its rows of the table.

Lengths are such that the fastest peer takes about a second, unless the workload fixes them. No
network is chaotic, so that the results can agree.
"""

from functools import cache

import numpy as np
from contest import Case, Contender, relative_difference
from timing import orl_faces

PRECISIONS = ("single", "double")
JAX = Contender("JAX", "on_jax")


def save(folder, **arrays):
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(values))


@cache
def fitted_faces(quick):
    from neurosim_plugins.lfa import LFA

    faces = orl_faces((16, 15) if quick else (64, 60))
    return faces, LFA(40 if quick else 400).fit(faces)


def save_lfa_network(folder, quick, count):
    faces, lfa = fitted_faces(quick)
    outputs = lfa.transform(faces[:400:4][:count])
    save(folder, q=lfa.components_.T, drives=outputs / outputs.std(axis=1, keepdims=True))


def lfa_network(folder, quick):
    save_lfa_network(folder, quick, 1)
    steps = 400 if quick else 5000
    peers = [JAX, Contender("BrainPy", "on_brainpy")]
    slow_peers = [
        Contender("Brian2", "on_brian2", 300),
        Contender("ANNarchy", "on_annarchy", 300),
        Contender("Nengo", "on_nengo", 2000),
    ]
    label = f"W1, 1 face, {steps:,} steps"
    yield Case(label, "lfa_network", folder, "single", steps, peers)
    yield Case(label, "lfa_network", folder, "double", steps, peers + slow_peers)
    count, steps = (4, 300) if quick else (100, 1000)
    save_lfa_network(folder, quick, count)
    peers = [JAX, Contender("BrainPy", "on_brainpy", 150)]
    for precision in PRECISIONS:
        label = f"W1, {count} faces, {steps:,} steps"
        yield Case(label, "lfa_network", folder, precision, steps, peers)


def lfa_steady_state(folder, quick):
    count, steady = 4 if quick else 100, 1e-6
    save_lfa_network(folder, quick, count)
    label = f"W1 to its steady state, {count} faces"
    # Either side may stop about τ × `steady` short of the fixed point, and τ is 10.
    settings, tolerance = {"steady": steady}, 10 * steady
    yield Case(
        label, "lfa_steady_state", folder, "double", 10_000, [JAX], settings, tolerance=tolerance
    )


def learning(folder, quick):
    rng = np.random.default_rng(0)
    people, views, units, inputs = 20, 5, 70, 200 if quick else 4080
    # A person's views are alike, so that winners win by far more than rounding.
    patterns = rng.random((people, 1, inputs)) ** 8 + 0.2 * rng.random((people, views, inputs))
    patterns /= np.linalg.norm(patterns, axis=2, keepdims=True)
    weights = rng.random((units, inputs))
    save(folder, patterns=patterns)
    identity, pose = np.indices((people, views)).reshape(2, -1)
    np.savez(
        folder / "views.npz", images=patterns.reshape(-1, inputs), identity=identity, pose=pose
    )
    rules = [
        ("trace", "trace_learning", {"trace": 0.5, "alpha": 0.05, "losers": 0.1, "pools": 2}),
        ("Oja", "oja_learning", {"eta": 0.002}),
        ("BCM", "bcm_learning", {"eta": 0.002, "memory": 50}),
    ]
    for rule, task, settings in rules:
        # The trace rule keeps a unit's sum at one, and the others suit a length of one.
        order = 1 if rule == "trace" else 2
        save(folder, weights=weights / np.linalg.norm(weights, order, axis=1, keepdims=True))
        for precision, epochs in [("single", 200), ("double", 100)]:
            epochs = 3 if quick else epochs
            label = f"W2, {rule} rule, {epochs * people * views:,} presentations"
            yield Case(label, task, folder, precision, epochs, [JAX], settings)


def difference_up_to_sign(ours, theirs):
    return relative_difference(ours, theirs * np.sign((ours * theirs).sum(axis=1, keepdims=True)))


def modes(folder, quick):
    faces, lfa = fitted_faces(quick)
    # PCA takes the mean off and LFA does not, so they agree only if there is none.
    save(folder, faces=faces - faces.mean(axis=0))
    label = f"W3, {lfa.n_modes} modes of {len(faces)} × {faces.shape[1]:,}"
    peers = [Contender("scikit-learn", "on_sklearn")]
    yield Case(
        label, "modes", folder, "double", lfa.n_modes, peers, {}, difference_up_to_sign, 1e-7
    )


def share_of_other_points(ours, theirs):
    return float(np.mean(np.sort(ours, axis=1) != np.sort(theirs, axis=1)))


def serial_algorithm(folder, quick):
    faces, lfa = fitted_faces(quick)
    count = 4 if quick else 100
    images, basis = faces[:400:4][:count], lfa.components_.T
    save(folder, faces=faces, images=images, q=basis, coefficients=lfa.transform(images) @ basis)
    for points, peer_images in [(8, 4), (20, 2)] if quick else [(64, 100), (220, 25)]:
        label = f"W3, serial algorithm, {count} faces, {points} points"
        peers = [Contender("scikit-learn", "on_sklearn", peer_images)]
        settings = {"modes": lfa.n_modes, "points": points}
        yield Case(
            label, "serial", folder, "double", count, peers, settings, share_of_other_points, 0
        )


def gabor_energy(folder, quick):
    count, side = (4, 40) if quick else (200, 120)
    save(folder, images=orl_faces((side, side))[:count].reshape(count, side, side))
    settings = {"wavelengths": [32, 16, 8, 4], "orientations": 4, "spacing": 8}
    label = f"W3, Gabor energy, {count} faces of {side} × {side}"
    peers = [Contender("OpenCV", "on_opencv")]
    # OpenCV's filters are cut shorter than ours, which is faster and costs a little accuracy.
    yield Case(label, "gabor", folder, "single", count, peers, settings, tolerance=2e-3)


def infomax_likelihood(sources):
    """Return the log-likelihood for one source, up to a constant that depends on their span."""
    sizes = np.abs(sources)
    volume = np.linalg.slogdet(np.cov(sources))[1] / 2
    return volume / len(sources) - (sizes + 2 * np.log1p(np.exp(-sizes))).mean()


def ica_shortfall(ours, theirs):
    """ICA has many optima. So ours must span the same space, and be no less likely."""
    spanned = np.linalg.lstsq(theirs.T, ours.T)[0].T @ theirs
    shortfall = infomax_likelihood(theirs) - infomax_likelihood(ours)
    return float(np.max([relative_difference(ours, spanned), shortfall]))


def independent_components(folder, quick):
    components, count, side = (8, 20, 30) if quick else (130, 200, 60)
    save(folder, images=orl_faces((side, side))[:count])
    label = f"W3, ICA, {components} components of {count} × {side**2:,}"
    peers = [Contender("MNE", "on_mne")]
    yield Case(label, "ica", folder, "double", components, peers, {}, ica_shortfall, 1e-3)


def save_tanh_network(folder, units, stimuli):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.8 / np.sqrt(units), (units, units))
    save(folder, weights=weights, drives=rng.normal(size=(stimuli, units)))


def small_network(folder, quick):
    save_tanh_network(folder, 10, 1)
    steps = 1000 if quick else 1_000_000
    # Five time constants in all, so that the result still depends on every step.
    settings = {"tau": steps / 5}
    yield Case(f"10 units, {steps:,} steps", "dense", folder, "double", steps, [JAX], settings)


def sparse_network(folder, quick):
    from scipy import sparse

    units, inputs, steps = (1000, 10, 30) if quick else (100_000, 100, 100)
    rng = np.random.default_rng(0)
    # Sorted draws plus 0, 1, 2, … are distinct, so every unit has the same number of inputs.
    sources = np.sort(rng.integers(units - inputs + 1, size=(units, inputs))) + np.arange(inputs)
    values = rng.normal(0, 0.8 / np.sqrt(inputs), sources.size)
    starts = inputs * np.arange(units + 1, dtype=np.int32)
    matrix = sparse.csr_array((values, sources.astype(np.int32).ravel(), starts), (units, units))
    sparse.save_npz(folder / "weights.npz", matrix, compressed=False)
    save(folder, drives=rng.normal(size=(1, units)))
    peers = [
        Contender("JAX gather", "on_jax", options={"form": "gather"}),
        Contender("JAX BCOO", "on_jax", 20, {"form": "bcoo"}),
        Contender("Brian2", "on_brian2", 20),
    ]
    label = f"{units:,} units, {inputs} delayed inputs each, {steps} steps"
    yield Case(label, "sparse", folder, "double", steps, peers, {"tau": 10, "delay": 5})


def dense_network(folder, quick):
    units, stimuli = (100, 4) if quick else (2000, 100)
    save_tanh_network(folder, units, stimuli)
    peers = [JAX, Contender("BLAS", "on_blas", is_bound=True)]
    for precision, steps in [("single", 200), ("double", 100)]:
        label = f"{units:,} dense units, batch of {stimuli}, {steps} steps"
        yield Case(label, "dense", folder, precision, steps, peers, {"tau": 20})


def field(folder, quick):
    side, steps = (32, 50) if quick else (256, 1000)
    save(folder, drives=np.random.default_rng(0).normal(size=(1, side, side)))
    # The kernel's gain stays below 4 at every wavelength, and the sigmoid's slope below 1 / 4.
    settings = {"tau": 100, "excite": 0.07, "near": 18, "inhibit": 0.015, "far": 72}
    for precision in PRECISIONS:
        label = f"{side} × {side} field, {steps:,} steps"
        yield Case(label, "field", folder, precision, steps, [JAX], settings)


def startup(folder, quick):
    save_tanh_network(folder, 10, 1)
    peers = [Contender(x, "from_start", options={"on": x}) for x in ("JAX", "Nengo", "Brian2")]
    for label, cached in [("W4, first run", False), ("W4, later runs", True)]:
        yield Case(label, "startup", folder, "double", 100, peers, {"tau": 20, "cached": cached})


WORKLOADS = {
    "lfa": lfa_network,
    "steady": lfa_steady_state,
    "learning": learning,
    "modes": modes,
    "serial": serial_algorithm,
    "gabor": gabor_energy,
    "ica": independent_components,
    "small": small_network,
    "sparse": sparse_network,
    "dense": dense_network,
    "field": field,
    "startup": startup,
}
