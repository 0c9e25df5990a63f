"""The LFA network on our Brian2 engine, beside the same network written in Brian2 by hand.

Both sides build their network and run one face for 1,000 steps, in double precision.
"""

import shutil
import tempfile
from pathlib import Path

import brian2
import numpy as np
from neurosim_plugins.lfa import LFA
from timing import best_time, orl_faces, print_header, print_row

import neurosim

MODEL = """
du/dt = (-u + drive - 100 * inhibition) / (10 * ms) : 1
rate : 1
drive : 1 (constant)
inhibition : 1
"""


def by_hand(basis, drive):
    clock = brian2.Clock(0.1 * brian2.ms)
    cortex = brian2.NeuronGroup(len(basis), MODEL, method="euler", clock=clock, name="cortex")
    cortex.drive = drive
    cortex.run_regularly("rate = sign(u) * clip(abs(u) - 2, 0, inf)", when="start", name="rates")
    modes = brian2.NeuronGroup(basis.shape[1], "z : 1", clock=clock, order=-2, name="modes")
    inward = brian2.Synapses(
        cortex, modes, "w : 1\nz_post = w * rate_pre : 1 (summed)", clock=clock, name="inward"
    )
    outward = brian2.Synapses(
        modes,
        cortex,
        "w : 1\ninhibition_post = w * z_pre : 1 (summed)",
        clock=clock,
        name="outward",
    )
    for synapses, weights in ((inward, basis), (outward, basis.T)):
        synapses.connect()
        synapses.w = weights.ravel()
    brian2.Network(cortex, modes, inward, outward).run(100 * brian2.ms, namespace={})
    return np.array(cortex.u)


def main():
    faces = orl_faces()
    lfa = LFA(400).fit(faces)
    basis, drive = np.ascontiguousarray(lfa.components_.T), lfa.transform(faces[:1])
    drive /= drive.std()
    with tempfile.TemporaryDirectory() as name:
        spec = shutil.copy(Path(__file__).with_name("lfa_network.yaml"), name)
        np.save(Path(name, "q.npy"), basis)
        np.save(Path(name, "drives.npy"), drive)
        ours, results = best_time(lambda: neurosim.run(spec, engine="brian2"))
        native, _ = best_time(lambda: neurosim.run(spec))
    theirs, expected = best_time(lambda: by_hand(basis, drive[0]))
    assert np.abs(results["settle/cortex.u"].values - expected).max() < 1e-9
    print_header("Our Brian2 engine (s)", "By hand (s)", "Ratio", "Native engine (s)")
    print_row(f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}", f"{native:.3f}")


if __name__ == "__main__":
    main()
