"""Brian2 with Cython. Only its loop of steps is timed, since the time is then scaled."""

import brian2
import numpy as np
from brian2 import ms
from contest import Timed

from contenders import LFA_INHIBITION, LFA_STEP, LFA_THRESHOLD

brian2.prefs.codegen.target = "cython"
brian2.defaultclock.dt = 1 * ms


def _run(network, steps, namespace):
    """Return the seconds of the steps, which Brian2 reports without the time to compile."""
    reports = []
    network.run(steps * ms, report=lambda *report: reports.append(report), namespace=namespace)
    return float(reports[-1][0])


def lfa_network(case, steps):
    basis = case.array("q")
    equations = """
    du/dt = (-u + drive - alpha * inhibition) / tau : 1
    rate : 1
    drive : 1 (constant)
    inhibition : 1
    """
    cortex = brian2.NeuronGroup(len(basis), equations, method="euler", name="cortex")
    cortex.drive = case.array("drives")[0]
    cortex.run_regularly("rate = u - clip(u, -theta, theta)", when="start", name="rates")
    # The earlier order lets activity pass through the modes and back within a step.
    modes = brian2.NeuronGroup(basis.shape[1], "z : 1", order=-2, name="modes")
    inward = brian2.Synapses(cortex, modes, "w : 1\nz_post = w * rate_pre : 1 (summed)", name="up")
    outward = brian2.Synapses(
        modes, cortex, "w : 1\ninhibition_post = w * z_pre : 1 (summed)", name="down"
    )
    for synapses, weights in ((inward, basis), (outward, basis.T)):
        sources, targets = np.indices(weights.shape, np.int32).reshape(2, -1)
        synapses.connect(i=sources, j=targets)
        synapses.w = weights.ravel()
    network = brian2.Network(cortex, modes, inward, outward)
    namespace = {"alpha": LFA_INHIBITION, "theta": LFA_THRESHOLD, "tau": ms / LFA_STEP}

    def run():
        cortex.u = 0
        seconds = _run(network, steps, namespace)
        return Timed(np.array(cortex.u), seconds)

    return run


def sparse(case, steps):
    from scipy.sparse import load_npz

    matrix, drive = load_npz(case.folder / "weights.npz").tocoo(), case.array("drives")[0]
    equations = """
    dx/dt = (-x + drive + recurrent) / tau : 1
    drive : 1 (constant)
    delayed : 1
    recurrent : 1
    """
    net = brian2.NeuronGroup(len(drive), equations, method="euler", name="net")
    net.drive = drive
    loop = brian2.Synapses(
        net, net, "w : 1\nrecurrent_post = w * delayed_pre : 1 (summed)", name="loop"
    )
    loop.connect(i=matrix.col, j=matrix.row)
    loop.w = matrix.data
    del matrix
    # Brian2 delays only spikes, so rates wait in a queue.
    queue = []

    def pass_on():
        queue.append(np.tanh(net.x_[:]))
        net.delayed_[:] = queue.pop(0)

    network = brian2.Network(net, loop, brian2.NetworkOperation(pass_on, when="start"))

    def run():
        net.x, queue[:] = 0, [np.zeros_like(drive)] * case.settings["delay"]
        seconds = _run(network, steps, {"tau": case.settings["tau"] * ms})
        return Timed(np.array(net.x), seconds)

    return run
