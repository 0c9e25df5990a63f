"""Early vision: Gabor complex cells, and the steps that condition their output."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.vision import gabor, steps


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [gabor.Gabor, steps.Blur, steps.Divisive, steps.Flip, steps.OnOff, steps.Zscore]
