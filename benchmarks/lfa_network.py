"""The LFA network, 3,840 units and 400 modes for 1,000 steps, on neurosim and on JAX.

Our time is that of `neurosim.run` on plain YAML, reading the files included. JAX gets its arrays
in memory, and the faster of two layouts. Compilation is left out on both sides.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from neurosim_plugins.lfa import LFA
from timing import best_time, orl_faces, print_header, print_row

import neurosim

STEPS = 1000
jax.config.update("jax_enable_x64", True)


@jax.jit
def settle(into_modes, out_of_modes, drives):
    def step(u, _):
        rate = jnp.sign(u) * jnp.maximum(jnp.abs(u) - 2, 0)
        back = into_modes.T if out_of_modes is None else out_of_modes
        return u + 0.01 * (-u + drives - 100 * ((rate @ into_modes) @ back)), None

    return jax.lax.scan(step, jnp.zeros_like(drives), length=STEPS)[0]


def on_jax(basis, drives, dtype):
    q, drives = jnp.asarray(basis, dtype), jnp.asarray(drives.squeeze(), dtype)
    layouts = [None, jnp.asarray(np.ascontiguousarray(basis.T), dtype)]
    runs = [best_time(lambda back=back: np.asarray(settle(q, back, drives))) for back in layouts]
    return min(runs, key=lambda run: run[0])


def main():
    faces = orl_faces()
    lfa = LFA(400).fit(faces)
    outputs = lfa.transform(faces[:400:4])
    outputs /= outputs.std(axis=1, keepdims=True)
    print_header("Precision", "Faces", "neurosim (s)", "JAX (s)", "Ratio", "Largest difference")
    with tempfile.TemporaryDirectory() as name:
        spec = shutil.copy(Path(__file__).with_suffix(".yaml"), name)
        np.save(Path(name, "q.npy"), np.ascontiguousarray(lfa.components_.T))
        for precision, dtype, tolerance in [
            ("single", "float32", 1e-3),
            ("double", "float64", 1e-9),
        ]:
            for count in (1, 100):
                np.save(Path(name, "drives.npy"), outputs[:count])
                ours, results = best_time(
                    partial(neurosim.run, spec, overrides={"precision": precision})
                )
                theirs, expected = on_jax(lfa.components_.T, outputs[:count], dtype)
                difference = np.abs(results["settle/cortex.u"].values - expected).max()
                assert difference < tolerance
                cells = f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}×", f"{difference:.0e}"
                print_row(precision, count, *cells)


if __name__ == "__main__":
    main()
