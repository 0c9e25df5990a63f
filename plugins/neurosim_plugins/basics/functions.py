"""Common nonlinearities, as formulas in the built-in functions."""

from neurosim import Function


class Relu(Function):
    """relu(x): x where it is positive, else 0."""

    arguments = ("x",)
    formula = "max(x, 0)"


class Sigmoid(Function):
    """sigmoid(x): the logistic function, from 0 to 1."""

    arguments = ("x",)
    formula = "1 / (1 + exp(-x))"


class Softplus(Function):
    """softplus(x): log(1 + exp(x)), a smooth rectifier and the integral of the sigmoid."""

    arguments = ("x",)
    formula = "max(x, 0) + log(1 + exp(-abs(x)))"


class SoftThreshold(Function):
    """soft_threshold(x, theta): x moved towards 0 by theta, and 0 within theta of it."""

    arguments = ("x", "theta")
    formula = "sign(x) * max(abs(x) - theta, 0)"


class Clip(Function):
    """clip(x, low, high): x, held within a range."""

    arguments = ("x", "low", "high")
    formula = "min(max(x, low), high)"
