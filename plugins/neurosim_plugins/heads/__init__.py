"""Procedural 3D heads, rendered at any pose, lighting, size and background."""

from neurosim import Plugin, hookimpl
from neurosim_plugins.heads.figures import HeadFields
from neurosim_plugins.heads.source import Heads

__all__ = ["Heads"]


@hookimpl
def neurosim_kinds() -> list[type[Plugin]]:
    return [Heads, HeadFields]
