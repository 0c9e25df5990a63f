"""What makes one person's head differ from another's. Lengths are in centimetres."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurosim import Array

# The mean and the standard deviation of each trait. Heights are from the eyes, upwards.
_TRAITS = {
    "width": (7.3, 0.45),
    "depth": (9.3, 0.3),
    "crown": (10.3, 0.5),
    "forehead_slope": (0.9, 0.4),
    "chin": (-11.2, 0.65),
    "jaw_taper": (0.25, 0.05),
    "jaw_corner": (-7.0, 0.8),
    "chin_bulge": (0.7, 0.25),
    "neck": (5.0, 0.35),
    "cheekbone": (0.4, 0.16),
    "brow_ridge": (0.35, 0.14),
    "socket": (0.75, 0.15),
    "eye_spacing": (3.15, 0.2),
    "eye_width": (1.4, 0.1),
    "eye_opening": (0.48, 0.07),
    "eye_slant": (0.05, 0.06),
    "iris": (0.14, 0.05),
    "eye_shadow": (0.25, 0.1),
    "brow_height": (1.7, 0.22),
    "brow_thickness": (0.36, 0.09),
    "brow_arch": (0.4, 0.17),
    "brow_slant": (0.02, 0.08),
    "brow_length": (2.1, 0.22),
    "nose_tip": (-3.7, 0.35),
    "nose_height": (2.0, 0.28),
    "nose_width": (1.45, 0.16),
    "nose_bridge": (0.55, 0.2),
    "nose_bend": (0.0, 0.1),
    "mouth": (0.4, 0.03),
    "mouth_width": (2.5, 0.24),
    "upper_lip": (0.62, 0.14),
    "lower_lip": (0.85, 0.17),
    "lip_tone": (0.68, 0.08),
    "smile": (0.1, 0.2),
    "folds": (0.16, 0.07),
    "ear_height": (-1.7, 0.4),
    "ear_length": (2.9, 0.25),
    "ear_reach": (1.35, 0.3),
    "hairline": (6.3, 1.0),
    "temples": (0.3, 0.7),
    "parting": (0.0, 0.16),
    "hair_volume": (1.0, 0.35),
    "curl": (0.5, 0.25),
    "blotches": (0.05, 0.018),
}
# Traits that are drawn evenly from 0 to 1, and then shaped by the anatomy.
_CHOICES = ("skin", "hair_tone", "hair_length", "fringe", "baldness", "beard", "moustache", "shirt")
# The terms of each person's smooth random patterns, down and around the head.
PATTERN_TERMS = (28, 64)


@dataclass(frozen=True)
class People:
    """Each trait is a (people, 1, 1) array, to broadcast over a grid of heights and angles."""

    traits: dict[str, Array]
    patterns: Array

    def __getitem__(self, trait: str) -> Array:
        return self.traits[trait]


def draw_people(seed: int, numbers: Sequence[int], variety: float) -> People:
    """A person depends on the seed and their own number alone, not on who else is drawn."""
    normal, even, patterns = [], [], []
    for number in numbers:
        rng = np.random.default_rng([seed, 0, number])
        normal.append(rng.standard_normal(len(_TRAITS)).clip(-2.3, 2.3))
        even.append(rng.random(len(_CHOICES)))
        patterns.append(rng.standard_normal((2, *PATTERN_TERMS), np.float32))
    means, spreads = np.array(list(_TRAITS.values())).T
    values = np.hstack([means + variety * spreads * normal, 0.5 + variety * (np.array(even) - 0.5)])
    columns = values.T.astype(np.float32)[..., None, None]
    return People(dict(zip([*_TRAITS, *_CHOICES], columns, strict=True)), np.array(patterns))
