"""Stimuli from users' own files: folders of images, and arrays."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.files.source import Files


@hookimpl
def neurosim_plugins() -> list[type[Plugin]]:
    return [Files]
