"""Stimuli from files: users' own folders and arrays, the Olivetti faces, and natural patches."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.files.olivetti import Olivetti
from neurosim_plugins.files.patches import Patches
from neurosim_plugins.files.source import Files


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [Files, Olivetti, Patches]
