"""The weights, rules, functions and readouts that any circuit may need."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.basics import functions, readouts, rules, weights


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        weights.Constant,
        weights.DenseWeights,
        weights.LowRankWeights,
        weights.Normal,
        weights.OneToOneWeights,
        weights.Uniform,
        weights.Zeros,
        rules.Oja,
        functions.Clip,
        functions.Relu,
        functions.Sigmoid,
        functions.SoftThreshold,
        functions.Softplus,
        readouts.Fields,
        readouts.Mean,
    ]
