"""Weights with structure: random and sparse, by distance, local, and convolutions."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.wiring import random, spatial


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [random.Random, spatial.ConvolutionWeights, spatial.Distance, spatial.Local]
