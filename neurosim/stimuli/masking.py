"""Leaving out the points of a grid that hold no data."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurosim.arrays import Array, Shape
from neurosim.errors import InputError, describe_shape
from neurosim.reading.arrays import ARRAY_SUFFIXES, read_array
from neurosim.stimuli.collection import Stimuli
from neurosim.stimuli.images import read_images


def read_mask(path: Path, shape: Shape) -> Array:
    """Read which points are valid: an array's that are not zero, or a picture's bright ones."""
    if path.suffix.lower() in ARRAY_SUFFIXES:
        mask: Array = read_array(path, math.prod(shape)) != 0
    else:
        (levels,) = read_images([path])
        mask = levels > levels.max() / 2
    if mask.shape != shape:
        raise InputError(
            f"the mask {path.name} is {describe_shape(mask.shape)}, but the stimuli are "
            f"{describe_shape(shape)} once they are aligned and resized."
        )
    return mask


def masked(stimuli: Stimuli, mask: Array | None) -> Stimuli:
    """Keep the points that are valid in the mask and in every stimulus, and zero the others."""
    valid = stimuli.valid if mask is None else stimuli.valid & mask
    if not valid.any():
        raise InputError("the mask leaves no valid point.")
    maps = {**stimuli.maps, "valid": np.broadcast_to(valid, stimuli.images.shape)}
    return replace(stimuli, images=np.where(valid, stimuli.images, 0), maps=maps)
