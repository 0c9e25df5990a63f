"""Analysing any circuit: fixed points, phase planes, tuning curves and oscillations."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.analysis import curves, equilibria, plane


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        equilibria.FixedPoints,
        plane.PhasePlane,
        curves.Crossing,
        curves.Oscillation,
        curves.Tuning,
        plane.Portrait,
    ]
