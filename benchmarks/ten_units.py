"""A user's first script, on each simulator. It imports only the one that it is asked for."""

import json
import sys
from pathlib import Path

import numpy as np
from timing import peak_megabytes


def on_neurosim(weights, drive, steps, tau):
    import neurosim

    equations = "dx/dt = (-x + drive + recurrent) / tau\nrate = tanh(x)"
    model = {
        "parameters": {"tau": tau, "drive": drive.tolist()},
        "layers": {"net": {"shape": len(drive), "equations": equations}},
        "connections": {
            "loop": {"from": "net", "to": "net.recurrent", "weights": {"values": weights}}
        },
    }
    phases = {"free": {"steps": steps, "record": ["net.x"]}}
    return neurosim.run({"model": model, "phases": phases})["free/net.x"].values


def on_jax(weights, drive, steps, tau):
    import jax

    jax.config.update("jax_enable_x64", True)

    def step(x, _):
        return x + (-x + drive + weights @ jax.numpy.tanh(x)) / tau, None

    return jax.jit(lambda x: jax.lax.scan(step, x, length=steps)[0])(np.zeros_like(drive))


def on_nengo(weights, drive, steps, tau):
    from contenders.on_nengo import rate_network

    return rate_network(drive, np.tanh, [weights], 1 / tau, steps)()


def on_brian2(weights, drive, steps, tau):
    import brian2

    # For so small a network, this beats compiling and even loading what was compiled.
    brian2.prefs.codegen.target = "numpy"
    brian2.defaultclock.dt = brian2.ms
    equations = "dx/dt = (-x + drive + recurrent) / tau : 1\ndrive : 1\nrecurrent : 1"
    net = brian2.NeuronGroup(len(drive), equations, method="euler")
    net.drive = drive
    loop = brian2.Synapses(net, net, "w : 1\nrecurrent_post = w * tanh(x_pre) : 1 (summed)")
    loop.connect()
    loop.w = weights.T.ravel()
    brian2.Network(net, loop).run(steps * brian2.ms, namespace={"tau": tau * brian2.ms})
    return net.x[:]


def main(simulator, folder, steps, tau):
    run = {"neurosim": on_neurosim, "jax": on_jax, "nengo": on_nengo, "brian2": on_brian2}[
        simulator
    ]
    weights, drives = (np.load(Path(folder, name)) for name in ("weights.npy", "drives.npy"))
    result = np.asarray(run(weights, drives[0], int(steps), float(tau)))
    print(json.dumps([result.tolist(), peak_megabytes()]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
