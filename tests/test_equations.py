"""Reading equations as people type them."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurosim import InputError
from neurosim.equations.parser import parse_equations, parse_expression
from neurosim.equations.primitives import calculate


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2 * x^2", 18),
        ("2^x^2", 512),
        ("2^-1", 0.5),
        ("lambda * τ + if", 8),
        ("ϕ - φ", -1),
        ("10 ms + 0.02 s", 30),
        ("1e-3 * 010", 0.01),
        ("(x > 2) + (x > 1) - (x > 5)", 2),
        ("1 < x < 2 or not x", 0),
        ("x − 1 ≥ 2 × 1", 1),
        ("x<-1", 0),
        ("-7 % x", 2),
        ("cos(pi)", -1),
    ],
)
def test_values(text, value):
    names = {"x": 3, "lambda": 2, "τ": 3.5, "if": 1, "ϕ": 1, "φ": 2}
    assert calculate(parse_expression(text), names) == pytest.approx(value)


@pytest.mark.parametrize(
    "line", ["tau * du/dt = 6", "tau du/dt = 6", "du / dt = 6 / tau  # a note"]
)
def test_a_derivative_may_have_a_factor(line):
    (equation,) = parse_equations(line)
    assert (equation.target, equation.form) == ("u", "integrated")
    assert calculate(equation.expression, {"tau": 3}) == 2


def test_an_equation_goes_on_while_a_bracket_is_open():
    first, second = parse_equations("\na = max(1,  # one\n        2)\nb <- 3")
    assert (first.line, second.line) == (1, 3)
    assert calculate(first.expression, {}) == 2


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x = __import__('os')", "no meaning"),
        ("x = a[0]", "no meaning"),
        ("x = (1).real", "no meaning"),
        ("x = f(*a)", "Check its operators"),
        ("x = f(**a)", "Check its operators"),
        ("x = 2 a", "needs its \\*"),
        ("x = a if b else c", "where"),
        ("x = $tau", "without the \\$"),
        ("x = (a", "brackets"),
        ("x = 1e999", "too large"),
        ("x += 1", "An equation reads"),
        ("u + du/dt = 1", "An equation reads"),
        ("x = 1\nx = 2", "two equations"),
        ("x = " + "(" * 2000 + "1" + ")" * 2000, "cannot read"),
        ("x = " + "-" * 4000 + "1", "nested"),
        ("x = " + "1+" * 9000 + "1", "longer"),
        ("x = " + "(1<" * 40 + "1" + "<1)" * 40, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_equations(text)


ARITHMETIC = st.recursive(
    st.sampled_from(["x", "2.0", "0.5"]),
    lambda inner: st.tuples(
        st.sampled_from(
            ["{} + {}", "{} - {}", "{} * {}", "-{} / 4 - {}", "({})^2 * {}", "({} - {})"]
        ),
        inner,
        inner,
    ).map(lambda parts: parts[0].format(*parts[1:])),
    max_leaves=8,
)


@given(ARITHMETIC)
def test_precedence_is_pythons(text):
    expected = eval(text.replace("^", "**"), {"x": 1.5})
    assert math.isclose(calculate(parse_expression(text), {"x": 1.5}), expected, abs_tol=1e-12)
