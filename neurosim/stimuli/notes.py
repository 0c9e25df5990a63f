"""Saying where the stimuli are not what the experiment's reader might suppose."""

from __future__ import annotations

import numpy as np

from neurosim.resources.sharing import shared
from neurosim.spec.data import Data
from neurosim.spec.origin import Origin
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.selection import select


def _spellings(stimuli: Stimuli) -> list[str]:
    """Name values such as "anna" and "Anna", which were most likely meant to be one."""
    notes = []
    for label in [name for name in stimuli.labels if name not in ("file", "part")]:
        firsts: dict[str, str] = {}
        for value in stimuli.distinct(label):
            if (first := firsts.setdefault(value.casefold(), value)) != value:
                notes.append(f'"{first}" and "{value}" count as two values of {label}.')
                break
    return notes


def _oddities(stimuli: Stimuli) -> list[str]:
    """Name the stimuli that would flatter a score on the test part."""
    notes = []
    if copies := stimuli.copies():
        copy, first = map(stimuli.name, next(iter(copies.items())))
        notes.append(
            f"{len(copies)} of {len(stimuli)} stimuli repeat others: {copy} is a copy of {first}. "
            "A copy adds nothing new, and may fall on the other side of the split."
        )
    flat = stimuli.images.reshape(len(stimuli), -1)
    if flat.shape[1] > 1 and len(even := np.flatnonzero(flat.min(axis=1) == flat.max(axis=1))):
        name = stimuli.name(int(even[0]))
        notes.append(f"{len(even)} of {len(stimuli)} stimuli are constant, such as {name}.")
    return notes


def notes_on(stimuli: Stimuli, data: Data, origin: Origin) -> list[str]:
    notes = _spellings(stimuli) + (shared(_oddities, stimuli) if data.split else [])
    if data.one_per:
        before, after = (
            len(select(stimuli, Data.model_construct(filter=data.filter, one_per=one_per), origin))
            for one_per in ((), data.one_per)
        )
        if after < before:
            labels = " and ".join(data.one_per)
            notes.append(
                f"{before - after} of {before} stimuli were set aside: one for each {labels} stays."
            )
    for label, wanted in data.first.items():
        found = len(np.unique(stimuli.label(label)[select(stimuli, data, origin)]))
        if found < wanted:
            notes.append(
                f"The first {wanted} values of {label} were asked for, but there are only {found}."
            )
    return notes
