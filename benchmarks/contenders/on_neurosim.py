"""Our side: `neurosim.run` on plain specs, with reading, building and collecting all timed."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

import neurosim
from contenders import from_start

TANH_UNITS = "dx/dt = (-x + drive + recurrent) / tau\nrate = tanh(x)"


def _warmed(run, length):
    run(min(length, 10))
    return partial(run, length)


def _lfa(case, steps, phase):
    spec = shutil.copy(Path(__file__).parents[1] / "lfa_network.yaml", case.folder)
    overrides = {f"phases.settle.{key}": value for key, value in phase.items()}

    def run(steps):
        settings = {"precision": case.precision, "phases.settle.steps": steps, **overrides}
        return neurosim.run(spec, overrides=settings)["settle/cortex.u"].values

    return _warmed(run, steps)


def lfa_network(case, steps):
    return _lfa(case, steps, {})


def lfa_steady_state(case, limit):
    return _lfa(case, limit, {"until": "steady", "tolerance": case.settings["steady"]})


def _learning(case, epochs, layer, rule, **phase):
    weights = {"kind": "dense", "file": str(case.folder / "weights.npy")}
    model = {
        "parameters": case.settings,
        "layers": {
            "retina": {"kind": "input"},
            "cortex": {"shape": len(case.array("weights")), **layer},
        },
        "connections": {
            "feed": {"from": "retina", "to": "cortex.drive", "weights": weights, "rule": rule}
        },
    }
    phase |= {"steps": 1, "order": "given", "learn": ["feed"], "record": ["feed.weights"]}

    def run(epochs):
        spec = {
            "model": model,
            "precision": case.precision,
            "data": {"path": str(case.folder / "views.npz")},
            "phases": {"train": phase | {"epochs": epochs}},
        }
        return neurosim.run(spec)["train/feed.weights"].values

    return _warmed(run, epochs)


def trace_learning(case, epochs):
    layer = {
        "equations": "slow <- slow + trace * (drive - slow)\n"
        f"rate = winners(slow, pools={case.settings['pools']})"
    }
    rule = {"kind": "competitive", "alpha": "$alpha", "losers": "$losers"}
    return _learning(case, epochs, layer, rule, sequences={"by": "identity", "along": "pose"})


def oja_learning(case, epochs):
    rule = {"equations": "w <- w + eta * post * (pre - post * w)"}
    return _learning(case, epochs, {"equations": "rate = drive"}, rule)


def bcm_learning(case, epochs):
    rule = {
        "equations": "w <- w + eta * post * (post - threshold) * pre\n"
        "threshold <- threshold + (post^2 - threshold) / memory"
    }
    return _learning(case, epochs, {"equations": "rate = drive"}, rule)


def _recurrent(case, steps, equations, **connection):
    model = {
        "parameters": case.settings,
        "layers": {"retina": {"kind": "input"}, "net": {"shape": "retina", "equations": equations}},
        "connections": {
            "feed": {"from": "retina", "to": "net.drive", "weights": "one_to_one"},
            "loop": {"from": "net", "to": "net.recurrent", **connection},
        },
    }

    def run(steps):
        spec = {
            "model": model,
            "precision": case.precision,
            "data": {"path": str(case.folder / "drives.npy")},
            "phases": {"free": {"steps": steps, "record": ["net.x"]}},
        }
        return neurosim.run(spec)["free/net.x"].values

    return _warmed(run, steps)


def dense(case, steps):
    weights = {"kind": "dense", "file": str(case.folder / "weights.npy")}
    return _recurrent(case, steps, TANH_UNITS, weights=weights)


def sparse(case, steps):
    weights = {"kind": "sparse", "file": str(case.folder / "weights.npz")}
    return _recurrent(case, steps, TANH_UNITS, weights=weights, delay="$delay")


def field(case, steps):
    equations = "dx/dt = (-x + drive + recurrent) / tau\nrate = sigmoid(x)"
    kernel = "excite * exp(-d^2 / near) - inhibit * exp(-d^2 / far)"
    weights = {"kind": "distance", "wrap": True, "value": kernel}
    return _recurrent(case, steps, equations, weights=weights)


def modes(case, count):
    from neurosim_plugins.lfa import LFA

    faces = case.array("faces")
    return _warmed(lambda count: LFA(count).fit(faces).components_, count)


def serial(case, count):
    from neurosim_plugins.lfa import LFA

    lfa, images = LFA(case.settings["modes"]).fit(case.array("faces")), case.array("images")
    return _warmed(lambda count: lfa.select(images[:count], case.settings["points"]), count)


def gabor(case, count):
    layers = {
        "retina": {"kind": "input"},
        "v1": {"kind": "gabor", "from": "retina"} | case.settings,
    }
    spec = {
        "model": {"layers": layers},
        "precision": case.precision,
        "phases": {"look": {"steps": 1, "record": ["v1.rate"]}},
    }
    images = np.load(case.folder / "images.npy")
    return _warmed(lambda count: neurosim.run(spec, images[:count])["look/v1.rate"].values, count)


def ica(case, components):
    def run(components):
        spec = {
            "model": {"layers": {"retina": {"kind": "input"}}},
            "data": {"path": str(case.folder / "images.npy")},
            "phases": {"look": {"steps": 1, "record": ["retina.rate"]}},
            "readouts": {"ica": {"kind": "ica", "of": "look/retina.rate", "at_most": components}},
        }
        return neurosim.run(spec)["ica.basis"].values

    return _warmed(run, components)


startup = partial(from_start.startup, on="neurosim")
