"""Rules for layers that learn invariance from the order in which stimuli come."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.trace.rules import Competitive, Decorrelate


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [Competitive, Decorrelate]
