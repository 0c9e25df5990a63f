"""The weights, rules, functions and readouts that any circuit may need."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.basics import bounds, functions, readouts, rules, trials, weights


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
        weights.SparseWeights,
        rules.Oja,
        bounds.Clip,
        bounds.L1,
        bounds.L2,
        bounds.NoSelf,
        bounds.Subtractive,
        trials.Trials,
        functions.Clip,
        functions.Relu,
        functions.Sigmoid,
        functions.SoftThreshold,
        functions.Softplus,
        readouts.Fields,
        readouts.Mean,
        readouts.Variance,
    ]
