"""Codes to compare a circuit's with: principal and independent components."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.baselines import components, statistics


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        components.Ica,
        components.Pca,
        statistics.BasisStatistics,
        statistics.PairedTTest,
        statistics.PixelEntropy,
    ]
