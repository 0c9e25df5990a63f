"""From a source to the stimuli of a run: select, align, resize, split, mirror, mask."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.errors import InputError
from neurosim.resources.sharing import shared
from neurosim.seeding import random_stream
from neurosim.spec.data import Data, Mirror, Split
from neurosim.spec.origin import Origin
from neurosim.stimuli.alignment import InPieces, aligned, aligned_in_pieces
from neurosim.stimuli.collection import Stimuli, joined
from neurosim.stimuli.images import resize_images
from neurosim.stimuli.masking import masked, read_mask
from neurosim.stimuli.selection import group_numbers, select


def _resized(stimuli: Stimuli, size: Shape) -> Stimuli:
    images = resize_images(stimuli.images, size)
    scale = np.divide(size, stimuli.shape)
    return replace(
        stimuli,
        images=images,
        maps={name: resize_images(values, size) for name, values in stimuli.maps.items()},
        landmarks={name: (at + 0.5) * scale - 0.5 for name, at in stimuli.landmarks.items()},
    )


def _check_parts(stimuli: Stimuli) -> None:
    if "part" in stimuli.labels:
        parts = np.char.lower(stimuli.texts("part"))
        if len(odd := np.flatnonzero(~np.isin(parts, ["train", "test", "unused"]))):
            raise InputError(
                f'the label "part" must be train, test or unused, but {stimuli.name(int(odd[0]))} '
                f'has "{parts[odd[0]]}". If it means something else, rename it.'
            )


def _split(stimuli: Stimuli, split: Split, seed: int) -> Stimuli:
    if "part" in stimuli.labels:
        raise InputError(
            'the data has its own label "part", which a split would replace. '
            "To use yours, take the split away: --set data.split=null."
        )
    # Stimuli without labels have nothing in common that a split could leak.
    if split.by is None or not stimuli.labels.keys() - {"file"}:
        groups = np.arange(len(stimuli))
    else:
        groups = group_numbers(stimuli, [split.by])
    count = int(groups.max()) + 1
    if count < 2:
        raise InputError(f"cannot split: there is only one {split.by or 'stimulus'}.")
    held_out = min(max(round(split.test * count), 1), count - 1)
    test = np.isin(groups, random_stream(seed, "split").permutation(count)[:held_out])
    return replace(stimuli, labels={**stimuli.labels, "part": np.where(test, "test", "train")})


def _mirrored(stimuli: Stimuli, mirror: Mirror, chosen: Array) -> Stimuli:
    twins = stimuli.take(chosen)
    labels = dict(twins.labels)
    for name, values in twins.labels.items():
        if any(values is twins.label(wanted) for wanted in mirror.negate):
            if values.dtype.kind not in "iuf":
                raise InputError(f'cannot negate the label "{name}": it is not a number.')
            labels[name] = 0 - values.astype(np.result_type(values, np.int8))
    last = stimuli.shape[-1] - 1
    twins = replace(
        twins,
        images=twins.images[..., ::-1],
        labels=labels,
        maps={name: values[..., ::-1] for name, values in twins.maps.items()},
        landmarks={name: at * [1, -1] + [0, last] for name, at in twins.landmarks.items()},
    )
    both = joined([stimuli, twins])
    return replace(both, labels={**both.labels, "mirrored": np.arange(len(both)) >= len(stimuli)})


def load(data: Data, origin: Origin, preview: bool = False) -> Stimuli | None:
    """Return the stimuli as their source gives them, or None if there is no source."""
    if data.plugin is None:
        return None
    with (origin / "path").blamed():
        if data.align and isinstance(data.plugin, InPieces):
            return shared(aligned_in_pieces, data.plugin, data.align)
        # Landmarks are places in the pictures as they come.
        size = None if data.align else data.resize
        quick = preview and data.plugin.defines("preview")
        return shared(data.plugin.preview if quick else data.plugin.load, size)


def _holding_out(stimuli: Stimuli, label: str, value: str) -> Stimuli:
    """Make one value of a label the test part. What was in the test part stays unlearned."""
    earlier = np.char.lower(stimuli.labels.get("part", np.array("train")).astype(str))
    others = np.where(earlier == "train", "train", "unused")
    part = np.where(stimuli.texts(label) == value, "test", others)
    return replace(stimuli, labels={**stimuli.labels, "part": part})


def prepare(
    stimuli: Stimuli, data: Data, origin: Origin, seed: int, fold: tuple[str, str] | None = None
) -> Stimuli:
    """`fold` is a label, and the value of it to hold out."""
    chosen = select(stimuli, data, origin)
    if len(chosen) < len(stimuli):
        stimuli = shared(Stimuli.take, stimuli, chosen)
    if data.align:
        with (origin / "align").blamed():
            stimuli = shared(aligned, stimuli, data.align)
    if data.resize and data.resize != stimuli.shape:
        with (origin / "resize").blamed():
            stimuli = shared(_resized, stimuli, data.resize)
    with origin.blamed():
        _check_parts(stimuli)
    if data.split:
        with (origin / "split" / "by").blamed():
            stimuli = shared(_split, stimuli, data.split, seed)
    if fold:
        stimuli = shared(_holding_out, stimuli, *fold)
    if data.mirror:
        chosen = select(stimuli, Data.model_construct(), origin / "mirror", data.mirror.part)
        with (origin / "mirror").blamed():
            stimuli = shared(_mirrored, stimuli, data.mirror, chosen)
    if data.mask or "valid" in stimuli.maps:
        with (origin / "mask").blamed():
            mask = read_mask(data.mask, stimuli.shape) if data.mask else None
            stimuli = shared(masked, stimuli, mask)
    return stimuli
