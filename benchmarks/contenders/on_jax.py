"""JAX: `jit` and `scan`, with its arrays in memory, in the fastest of some forms."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from timing import best_time

from contenders import LFA_INHIBITION, LFA_STEP, LFA_TAU, LFA_THRESHOLD

# Arrays of single precision stay so.
jax.config.update("jax_enable_x64", True)


def _compiled(function, arrays, length):
    arrays = jax.device_put(arrays)
    compiled = jax.jit(partial(function, length)).lower(*arrays).compile()
    return lambda: np.asarray(compiled(*arrays))


def _fastest(forms, length, trial=None):
    """Try each function of a length and its arrays briefly, and compile the fastest in full."""
    trial = trial or max(length // 40, 1)
    return _compiled(*min(forms, key=lambda x: best_time(_compiled(*x, trial), 1)[0]), length)


def _repeat(step, state, count, unroll=1):
    return lax.scan(lambda state, _: (step(state), None), state, length=count, unroll=unroll)[0]


def _transposed(matrix):
    return np.ascontiguousarray(matrix.T)


def _lfa_change(u, drives, into_modes, out_of_modes):
    rate = jnp.sign(u) * jnp.maximum(jnp.abs(u) - LFA_THRESHOLD, 0)
    back = into_modes.T if out_of_modes is None else out_of_modes
    return -u + drives - LFA_INHIBITION * ((rate @ into_modes) @ back)


def _lfa_forms(case, function):
    basis, drives = case.array("q"), case.array("drives").squeeze()
    return [(function, (drives, basis, back)) for back in (None, _transposed(basis))]


def lfa_network(case, steps):
    def settle(steps, drives, *weights):
        def step(u):
            return u + LFA_STEP * _lfa_change(u, drives, *weights)

        return _repeat(step, jnp.zeros_like(drives), steps)

    return _fastest(_lfa_forms(case, settle), steps)


def lfa_steady_state(case, limit):
    def settle(limit, drives, *weights):
        def step(state):
            u, _, count = state
            change = _lfa_change(u, drives, *weights)
            return u + LFA_STEP * change, jnp.abs(change).max() / LFA_TAU, count + 1

        def is_moving(state):
            return (state[1] >= case.settings["steady"]) & (state[2] < limit)

        start = jnp.zeros_like(drives), jnp.array(jnp.inf, drives.dtype), 0
        return lax.while_loop(is_moving, step, start)[0]

    return _fastest(_lfa_forms(case, settle), limit, trial=20)


def _learning(case, epochs, present, sequences):
    """`present` maps the weights, the units' state, their drive and a pattern to the first two.

    Where there are several sequences, the units' state starts each from zero.
    """

    def train(product, epochs, weights, sequences):
        def show(state, pattern):
            return present(*state, product(state[0], pattern), pattern), None

        def show_sequence(state, patterns):
            if len(sequences) > 1:
                state = state[0], jnp.zeros_like(state[1])
            return lax.scan(show, state, patterns)[0], None

        start = weights, jnp.zeros(len(weights), weights.dtype)
        return _repeat(lambda state: lax.scan(show_sequence, state, sequences)[0], start, epochs)[0]

    products = [jnp.matmul, lambda weights, pattern: (weights * pattern).sum(axis=1)]
    arrays = case.array("weights"), sequences
    return _fastest([(partial(train, product), arrays) for product in products], epochs)


def _one_sequence(case):
    patterns = case.array("patterns")
    return patterns.reshape(1, -1, patterns.shape[-1])


def trace_learning(case, epochs):
    trace, alpha, losers, pools = map(case.settings.get, ("trace", "alpha", "losers", "pools"))

    def present(weights, slow, drive, pattern):
        slow = slow + trace * (drive - slow)
        pooled = slow.reshape(pools, -1)
        wins = jnp.arange(pooled.shape[1]) == pooled.argmax(axis=1, keepdims=True)
        rates = jnp.where(wins, alpha, alpha * losers).astype(weights.dtype).reshape(-1, 1)
        return weights + rates * (pattern * (1 / pattern.sum()) - weights), slow

    return _learning(case, epochs, present, case.array("patterns"))


def oja_learning(case, epochs):
    def present(weights, unused, rate, pattern):
        rate = rate[:, None]
        return weights + case.settings["eta"] * rate * (pattern - rate * weights), unused

    return _learning(case, epochs, present, _one_sequence(case))


def bcm_learning(case, epochs):
    def present(weights, threshold, rate, pattern):
        weights += (case.settings["eta"] * rate * (rate - threshold))[:, None] * pattern
        return weights, threshold + (rate**2 - threshold) / case.settings["memory"]

    return _learning(case, epochs, present, _one_sequence(case))


def dense(case, steps):
    def run(product, unroll, steps, weights, drives):
        def step(x):
            return x + (-x + drives + product(weights, jnp.tanh(x))) * (1 / case.settings["tau"])

        return _repeat(step, jnp.zeros_like(drives), steps, unroll)

    def by_columns(steps, weights, drives):
        return run(jnp.matmul, 1, steps, weights, drives.T).T

    weights, drives = case.array("weights"), case.array("drives").squeeze()
    forms = [
        (partial(run, lambda weights, rate: rate @ weights, 1), (_transposed(weights), drives)),
        (by_columns, (weights, drives)),
    ]
    if drives.ndim == 1:
        forms += [
            (partial(run, lambda weights, rate: (weights * rate).sum(axis=1), n), (weights, drives))
            for n in (1, 4)
        ]
    return _fastest(forms, steps)


def sparse(case, steps, form):
    from jax.experimental.sparse import BCOO
    from scipy.sparse import load_npz

    def run(product, steps, weights, drives):
        def step(state, count):
            x, past = state
            slot = count % len(past)
            change = (-x + drives + product(weights, past[slot])) * (1 / case.settings["tau"])
            return (x + change, past.at[slot].set(jnp.tanh(x))), None

        past = jnp.zeros((case.settings["delay"], len(drives)), drives.dtype)
        return lax.scan(step, (jnp.zeros_like(drives), past), jnp.arange(steps))[0][0]

    def gather(weights, rate):
        values, sources = weights
        return (values * rate.at[sources].get(mode="promise_in_bounds")).sum(axis=1)

    matrix = load_npz(case.folder / "weights.npz").astype(case.dtype, copy=False)
    drives = case.array("drives")[0]
    if form == "bcoo":
        product, weights = lambda weights, rate: weights @ rate, BCOO.from_scipy_sparse(matrix)
    else:
        # Every unit has as many inputs as any other, so the rows need no padding.
        rows = matrix.data.reshape(len(drives), -1), matrix.indices.reshape(len(drives), -1)
        product, weights = gather, rows
    return _compiled(partial(run, product), (weights, drives), steps)


def field(case, steps):
    def run(steps, spectrum, drives):
        def step(x):
            recurrent = jnp.fft.irfft2(spectrum * jnp.fft.rfft2(jax.nn.sigmoid(x)), x.shape)
            return x + (-x + drives + recurrent) * (1 / case.settings["tau"])

        return _repeat(step, jnp.zeros_like(drives), steps)

    drives = case.array("drives")[0]
    offsets = np.fft.fftfreq(len(drives), 1 / len(drives))
    squares = offsets[:, None] ** 2 + offsets**2
    excite, near, inhibit, far = map(case.settings.get, ("excite", "near", "inhibit", "far"))
    kernel = excite * np.exp(-squares / near) - inhibit * np.exp(-squares / far)
    # The kernel is even, so its spectrum is real.
    return _compiled(run, (np.fft.rfft2(kernel).real.astype(case.dtype), drives), steps)
