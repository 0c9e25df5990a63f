"""Measures of how well a code tells things apart while it ignores their pose."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.invariance import changes, correlation, figures, recognition, tuning


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        changes.Reverse,
        changes.RandomBox,
        recognition.NearestNeighbour,
        recognition.AccuracyCurve,
        recognition.Load,
        correlation.PoseCorrelation,
        tuning.PoseTuning,
        tuning.UnitFields,
        figures.UnitPortraits,
    ]
