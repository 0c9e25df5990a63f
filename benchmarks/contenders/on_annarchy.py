"""ANNarchy: compiled C++ with dense projections, on all cores."""

import os
import sys
from pathlib import Path

import ANNarchy
import numpy as np
from platformdirs import user_cache_path

from contenders import LFA_INHIBITION, LFA_STEP, LFA_THRESHOLD


def lfa_network(case, steps):
    # Its build looks for Python and its tools on the path.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    basis = case.array("q")
    unit = ANNarchy.Neuron(
        parameters="drive = 0.0\nstep = 0.0 : population",
        equations=f"""
        u += step * (-u + drive - {LFA_INHIBITION} * sum(inh))
        r = u - clip(u, {-float(LFA_THRESHOLD)}, {float(LFA_THRESHOLD)})
        """,
    )
    network = ANNarchy.Network(dt=1.0)
    network.config(num_threads=os.cpu_count())
    cortex = network.create(len(basis), unit)
    modes = network.create(basis.shape[1], ANNarchy.Neuron(equations="r = sum(exc)"))
    inward, outward = network.connect(cortex, modes, "exc"), network.connect(modes, cortex, "inh")
    inward.from_matrix(np.ascontiguousarray(basis.T), storage_format="dense")
    outward.from_matrix(basis, storage_format="dense")
    # A lasting folder spares later runs the build.
    build = user_cache_path("neurosim-benchmarks", ensure_exists=True) / f"annarchy-{len(basis)}"
    network.compile(directory=str(build), silent=True)
    cortex.drive = case.array("drives")[0]

    def run():
        cortex.u, cortex.r = 0.0, 0.0
        # Each projection lags by a step, so one of ours takes two, with one product in each.
        for _ in range(steps):
            for is_inward in (True, False):
                inward.transmission, outward.transmission = is_inward, not is_inward
                cortex.step = 0.0 if is_inward else LFA_STEP
                network.step()
        return np.array(cortex.u)

    return run
