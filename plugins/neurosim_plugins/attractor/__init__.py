"""Lateral rules that make attractors, and patterns to store in them."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.attractor import patterns, rules


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [rules.Griniasty, rules.Hebb, patterns.Patterns, patterns.RingCorrelation]
