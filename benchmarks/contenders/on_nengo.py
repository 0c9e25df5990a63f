"""Nengo: nodes and transforms, with a low-pass synapse as the units' leak."""

import nengo
import numpy as np

from contenders import LFA_INHIBITION, LFA_STEP, LFA_THRESHOLD

DT = 0.001


def rate_network(drive, rate, factors, step_over_tau, steps):
    """Return a run of τ du/dt = −u + drive + W rate(u), where W applies `factors` in turn."""
    # Nengo's filter decays by exp(−dt / τ) a step. With this τ, that is Euler's step.
    leak = nengo.Lowpass(-DT / np.log1p(-step_over_tau))
    # A filter's output lags by a step.
    steps += 1
    # A probe would keep every step.
    latest = np.empty_like(drive)

    def output(_, u):
        latest[:] = u
        return rate(u)

    with nengo.Network() as network:
        total = nengo.Node(size_in=len(drive))
        source = nengo.Node(output, size_in=len(drive), size_out=len(drive))
        nengo.Connection(nengo.Node(drive), total, synapse=None)
        nengo.Connection(total, source, synapse=leak)
        targets = [*(nengo.Node(size_in=len(factor)) for factor in factors[:-1]), total]
        for factor, target in zip(factors, targets, strict=True):
            nengo.Connection(source, target, transform=factor, synapse=None)
            source = target
    simulator = nengo.Simulator(network, dt=DT, progress_bar=False)

    def run():
        simulator.reset()
        simulator.run_steps(steps)
        return latest.copy()

    return run


def lfa_network(case, steps):
    def rate(u):
        return u - np.clip(u, -LFA_THRESHOLD, LFA_THRESHOLD)

    basis = case.array("q")
    factors = [basis.T, -LFA_INHIBITION * basis]
    return rate_network(case.array("drives")[0], rate, factors, LFA_STEP, steps)
