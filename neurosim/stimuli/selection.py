"""Picking stimuli by their labels, and the order in which a phase shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InputError, suggest
from neurosim.spec.data import Part, Selection
from neurosim.spec.experiment import Phase
from neurosim.spec.origin import Origin
from neurosim.stimuli.collection import Stimuli


def group_numbers(stimuli: Stimuli, labels: Sequence[str]) -> Array:
    """Number the combinations of some labels' values, in order of first appearance."""
    if not labels:
        return np.zeros(len(stimuli), np.int64)
    numbers: dict[tuple[str, ...], int] = {}
    rows = zip(*(stimuli.complete(name).tolist() for name in labels), strict=True)
    return np.array([numbers.setdefault(row, len(numbers)) for row in rows])


def _equal(values: Array, wanted: str) -> Array:
    if values.dtype.kind not in "iuf":
        found = values.astype(str) == wanted
        return np.asarray(
            found if found.any() else np.char.lower(values.astype(str)) == wanted.lower()
        )
    try:
        # Labels are shown with 12 digits, and may be asked for as they are shown.
        return np.isclose(values, float(wanted), 5e-12 * (values.dtype.kind == "f"), 0)
    except ValueError:
        return np.zeros(len(values), bool)


def matching(values: Array, name: str, wanted: Sequence[str]) -> Array:
    """Return whether each value of a label is a wanted one. Each that is wanted must occur."""
    keep = np.zeros(len(values), bool)
    for value in wanted:
        if not (found := _equal(values, value)).any():
            hint = suggest(value, np.unique(values).astype(str).tolist())
            raise InputError(f'no stimulus has "{value}" as its {name}.{hint}')
        keep |= found
    return keep


def spaced(total: int, count: int) -> list[int]:
    """Return up to `count` indices below `total`, spread evenly."""
    return [index * total // min(count, total) for index in range(min(count, total))]


def select(stimuli: Stimuli, selection: Selection, origin: Origin, part: Part = "all") -> Array:
    """Return the indices of the stimuli that a selection picks from a part."""
    keep = np.ones(len(stimuli), bool)
    if part != "all" and "part" in stimuli.labels:
        keep = np.char.lower(stimuli.labels["part"].astype(str)) == part
    elif part == "test":
        raise origin.error('there is no test part. Add "split" to the data.')
    for name, wanted in selection.filter.items():
        with (origin / "filter" / name).blamed():
            keep &= matching(stimuli.label(name), name, wanted)
    indices = np.flatnonzero(keep)
    if selection.one_per:
        with (origin / "one_per").blamed():
            groups = group_numbers(stimuli, selection.one_per)[indices]
        indices = indices[np.sort(np.unique(groups, return_index=True)[1])]
    for name, count in selection.first.items():
        with (origin / "first" / name).blamed():
            groups = group_numbers(stimuli, [name])[indices]
        indices = indices[np.isin(groups, np.unique(groups)[:count])]
    if not len(indices):
        raise origin.error(f"no {'' if part == 'all' else part + ' '}stimulus is left to show.")
    return indices[spaced(len(indices), selection.at_most)] if selection.at_most else indices


@dataclass(frozen=True)
class Presentations:
    """Each showing of a stimulus, in order, and whether the states reset before it."""

    stimuli: Array
    resets: Array
    # How many a saved run has had before these.
    before: int = 0


def sequences_of(stimuli: Stimuli, shown: Array, phase: Phase, origin: Origin) -> list[Array]:
    """Group the shown stimuli into sequences, each in forward order, as positions in `shown`."""
    if phase.sequences is None:
        return list(np.arange(len(shown))[:, None])
    by = list(phase.sequences.by)
    # A mirror image is not the next view of the same thing.
    if by and "mirrored" in stimuli.labels:
        by.append("mirrored")
    with (origin / "sequences" / "by").blamed():
        groups = group_numbers(stimuli, by)[shown]
    place = shown
    if name := phase.sequences.along:
        with (origin / "sequences" / "along").blamed():
            place = stimuli.numbers(name, shown)
    order = np.lexsort((place, groups))
    pieces = []
    for whole in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        # Each piece starts with the stimulus that the one before ends with.
        count = max(min(phase.sequences.pieces, len(whole) - 1), 1)
        ends = np.arange(count + 1) * (len(whole) - 1) // count
        pieces += [whole[start : end + 1] for start, end in pairwise(ends)]
    return pieces


def present(
    sequences: list[Array], phase: Phase, learning: bool, rng: np.random.Generator
) -> Presentations:
    """Lay out a phase. Epochs and shuffling matter only while weights change step by step."""
    direction = phase.sequences.direction if phase.sequences else "forward"
    lengths = np.array([len(sequence) for sequence in sequences])
    starts = np.cumsum(lengths) - lengths
    forward = np.concatenate(sequences)
    shown, resets = [], []
    for _ in range(phase.epochs if learning else 1):
        order = np.arange(len(sequences))
        if learning and phase.order == "shuffled":
            order = rng.permutation(order)
        backward = np.full(len(sequences), direction == "backward")
        if direction == "either":
            backward = rng.random(len(sequences)) < 0.5
        which = np.repeat(order, lengths[order])
        first = np.cumsum(lengths[order]) - lengths[order]
        place = np.arange(len(forward)) - np.repeat(first, lengths[order])
        offset = np.where(backward[which], lengths[which] - 1 - place, place)
        shown.append(forward[starts[which] + offset])
        resets.append(place == 0)
    return Presentations(np.concatenate(shown), np.concatenate(resets))
