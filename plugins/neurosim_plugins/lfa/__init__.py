"""Local Feature Analysis (Penev & Atick 1996)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from neurosim import Plugin, hookimpl
from neurosim_plugins.lfa import (
    comparisons,
    figures,
    hybrid,
    outline,
    profile,
    readouts,
    reconstruction,
    rules,
)

if TYPE_CHECKING:
    from neurosim_plugins.lfa.estimator import LFA

__all__ = ["LFA"]


def __getattr__(name: str) -> object:
    # On demand, since importing scikit-learn would slow every command down.
    if name == "LFA":
        from neurosim_plugins.lfa.estimator import LFA

        return LFA
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        rules.Kernel,
        rules.GlobalModes,
        rules.Diagonal,
        readouts.Serial,
        readouts.RandomPoints,
        readouts.VersusSerial,
        reconstruction.PcaReconstruction,
        reconstruction.LfaReconstruction,
        reconstruction.DirectReconstruction,
        reconstruction.GridReconstruction,
        hybrid.Spectrum,
        hybrid.Crossover,
        hybrid.SmoothHybrid,
        outline.OnOutline,
        profile.FieldProfile,
        comparisons.Reconstructions,
        comparisons.Crossovers,
        comparisons.MeanFields,
        figures.Outlines,
        figures.Errors,
        figures.Points,
        figures.SerialPoints,
        figures.Settling,
    ]
