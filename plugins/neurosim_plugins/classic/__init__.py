"""Classic learning rules, with the stimuli and the measures that their papers use."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.classic import maps, readouts, rules, stimuli


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [
        rules.AntiHebb,
        rules.Bcm,
        rules.Instar,
        rules.Sanger,
        rules.Trace,
        stimuli.Lines,
        stimuli.RandomBars,
        readouts.CellInformation,
        readouts.Orientedness,
        readouts.PrincipalCosines,
        readouts.Selectivity,
        readouts.VersusLasso,
        maps.Folds,
        maps.Mesh,
    ]
