"""Which shipped experiment tries each readout and figure."""

from functools import cache

from neurosim.extending.hooks import registry
from neurosim.spec.loading import load_study


@cache
def first_uses():
    """Return the experiment for each (category, kind). A sweep's readouts are out of reach."""
    uses = {}
    for name in sorted(registry().shipped("experiments"), reverse=True):
        study = load_study(name)
        experiment = study.variants[0].experiment
        panels = [panel for figure in experiment.figures.values() for panel in figure.panels]
        for slot in panels if study.is_sweep else [*experiment.readouts.values(), *panels]:
            uses.setdefault((slot.plugin.category, slot.kind), name)
    return uses
