"""Compiled functions against the same functions run by Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurosim.compiler import elementary
from neurosim.compiler.instructions import address, doubles, integers, real_type
from neurosim.compiler.machine import routine
from neurosim.compiler.statements import compiled, each
from neurosim.compiler.values import WHOLE


@compiled
def collatz(n, limit):
    steps = 0
    while n != 1:
        if steps == limit:
            return -1
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@compiled
def tangle(out, a, b):
    total, flag = 0, False
    for i in range(a, b - 30, -3):
        if i > 20 and not (b == 0 or a // b < 2):
            continue
        if i < -10:
            break
        for weight in (1, 7):
            total += weight * max(i, 4) - min(a, b)
        flag |= i == b
    total, swapped = b, total
    out[0], out[1], out[2] = swapped, flag, total


@given(st.integers(0, 60), st.integers(0, 60))
def test_branches_and_loops_mean_what_they_do_in_python(a, b):
    found, expected = np.zeros(3, np.int64), [0] * 3
    routine(tangle, integers, WHOLE, WHOLE)(address(found), a, b)
    tangle.__wrapped__(expected, a, b)
    assert found.tolist() == expected


def test_a_function_is_written_into_its_caller():
    def both(out, n):
        out[0], out[1] = collatz(n, 200), collatz(n, 5)

    routine(both, integers, WHOLE)(address(found := np.zeros(2, np.int64)), 27)
    assert found.tolist() == [111, -1]


@compiled
def remainders(a, b, count):
    for i in each(count):
        a[i] = elementary.modulo(a[i], b[i])


def test_a_remainder_has_the_divisors_sign():
    a, b = np.array(np.meshgrid([-7.5, -3, 0, 3, 7.5], [-3, 2, 3])).reshape(2, -1)
    expected = a % b
    routine(remainders, doubles, doubles, WHOLE)(address(a), address(b), len(a))
    assert a.tolist() == expected.tolist()


@compiled
def truncating(values):
    total = 0
    total += values[0]


@pytest.mark.parametrize(
    ("function", "message"),
    [(truncating, "would lose its fraction"), (lambda x: x[0] > 0 and None, "can branch")],
)
def test_what_would_go_wrong_silently_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        routine(function, doubles)


@compiled
def apply(values, count, function):
    for i in each(count):
        values[i] = function(values[i])


@pytest.mark.parametrize(("precision", "reach"), [("double", 709), ("single", 88)])
@pytest.mark.parametrize("name", ["exp", "expm1", "tanh", "log", "sin", "cos", "tan"])
def test_elementary_functions_are_numpys_to_rounding(name, precision, reach):
    rng, dtype = np.random.default_rng(0), np.dtype("f4" if precision == "single" else "f8")
    limits, function = np.finfo(dtype), getattr(elementary, name)
    spread = [rng.uniform(1 - reach, reach, 20_000), 10 ** rng.uniform(-30, 1.5, 20_000)]
    special = [
        np.log(limits.max) - 0.01,
        0,
        1,
        -1e4,
        1e4,
        -0.3,
        -1e-9,
        limits.tiny,
        np.nan,
        np.inf,
        -np.inf,
    ]
    x = np.concatenate([*spread, np.exp(spread[0]) if name == "log" else [], special]).astype(dtype)
    found = x.copy()
    routine(apply, real_type(dtype).pointer, WHOLE, function)(address(found), len(x))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
    np.testing.assert_allclose(found, expected, 4 * limits.eps, 2 * limits.tiny)
    assert (found[-10:-8] == expected[-10:-8])[int(name == "log")]
