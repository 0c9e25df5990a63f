"""BrainPy: a dynamical system in a compiled `for_loop`, in the faster of two layouts."""

import brainpy
import brainpy.math as bm
import numpy as np
from timing import best_time

from contenders import LFA_INHIBITION, LFA_STEP, LFA_THRESHOLD


class LfaNetwork(brainpy.DynamicalSystem):
    def __init__(self, basis, drives, keeps_transpose):
        super().__init__()
        self.drives, self.into_modes = bm.Variable(drives), bm.Variable(basis)
        self.out_of_modes = bm.Variable(np.ascontiguousarray(basis.T)) if keeps_transpose else None
        self.u = bm.Variable(np.zeros_like(drives))

    def update(self):
        u, into_modes = self.u.value, self.into_modes.value
        rate = bm.sign(u) * bm.maximum(bm.abs(u) - LFA_THRESHOLD, 0)
        back = into_modes.T if self.out_of_modes is None else self.out_of_modes.value
        inhibition = LFA_INHIBITION * ((rate @ into_modes) @ back)
        self.u.value = u + LFA_STEP * (-u + self.drives.value - inhibition)


def _runner(network, steps):
    loop = bm.jit(lambda: bm.for_loop(lambda _: network.update(), np.arange(steps)))

    def run():
        network.u.value = bm.zeros_like(network.u)
        loop()
        return np.asarray(network.u.value)

    return run


def lfa_network(case, steps):
    if case.precision == "double":
        bm.enable_x64()
    basis, drives = case.array("q"), case.array("drives").squeeze()
    networks = [LfaNetwork(basis, drives, keeps_transpose) for keeps_transpose in (False, True)]
    trial = max(steps // 20, 1)
    run = _runner(min(networks, key=lambda x: best_time(_runner(x, trial), 1)[0]), steps)
    run()
    return run
