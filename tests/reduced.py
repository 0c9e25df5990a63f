"""Settings that make the costly shipped experiments quick, where their numbers do not matter."""

_LFA = ["data.people=30", "data.resize=[16,15]", "modes=30", "points=8"]
_SETTINGS = {
    "lfa-network-vs-serial": _LFA,
    "lfa-brian2": [*_LFA, "phases.settle.steps=5", "phases.settle.stimuli.at_most=1"],
    "pose-invariance": ["faces=4", "seeds=1", "phases.compete.epochs=5"],
}


def reduced(experiment):
    """Return the arguments to add to `neurosim run`."""
    return [word for setting in _SETTINGS.get(experiment, []) for word in ("--set", setting)]
