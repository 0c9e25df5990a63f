"""Makes the shipped models and experiments known by name."""

from importlib.resources import files
from pathlib import Path

from neurosim import hookimpl


@hookimpl
def neurosim_models() -> Path:
    return Path(str(files("neurosim_models")))


@hookimpl
def neurosim_experiments() -> Path:
    return Path(str(files("neurosim_experiments")))
