"""How closely points follow the outline of an object on a background (figure 7)."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from neurosim import (
    Array,
    InputError,
    Readout,
    Recordings,
    ResultName,
    SettingError,
    describe_shape,
    per_stimulus,
    unit_dimensions,
)


def estimated_object(image: Array, tolerance: float) -> Array:
    """Return what is not plain background: smooth, near one level, and touching the frame."""
    from scipy import ndimage

    # The bottom edge is left out, since a neck crosses it.
    frame = np.ones(image.shape, bool)
    frame[1:, 1:-1] = False
    smooth = ndimage.morphological_gradient(image, 3) <= tolerance / 2
    level = np.median(image[frame & smooth if (frame & smooth).any() else frame])
    alike = np.abs(image - level) <= tolerance
    regions, _ = ndimage.label(smooth & alike)
    background = np.isin(regions, regions[frame & (regions > 0)])
    # The pixels next to an edge are not smooth, but may still be background.
    background = ndimage.binary_dilation(background, np.ones((3, 3)), 2, mask=alike)
    pieces, count = ndimage.label(~background)
    # The largest piece only, so that specks in the background have no outline.
    return np.asarray(pieces == 1 + np.bincount(pieces.ravel(), minlength=count + 2)[1:].argmax())


def distances_to_edge(inside: Array) -> Array:
    """Return each point's distance from the edge, which runs between the points on its sides."""
    from scipy.ndimage import distance_transform_edt

    if inside.all() or not inside.any():
        return np.full(inside.shape, np.inf)
    return np.asarray(distance_transform_edt(inside) + distance_transform_edt(~inside) - 0.5)


class OnOutline(Readout):
    """The share of some points that lie near the object's outline, beside chance.

    The outline is the stimuli's map `outline`. Pictures without one get an estimate, which
    suits a plain background.
    """

    numbers = {
        "share": "share of the points near the outline",
        "chance": "share of all pixels near the outline",
        "known": "1 if the outline is the true one, and 0 if it is estimated",
    }
    arrays = {"inside": "1 inside the outline", "shares": "share of the points near the outline"}

    of: ResultName
    """A result that is not zero at the points, such as the `order` of a `serial` readout."""
    within: PositiveFloat = 2
    """What counts as near, in pixels."""
    tolerance: float = Field(0.15, gt=0, lt=1)
    """For an estimate: how far a background varies, as a share of the range of the pictures."""

    def check(self, recordings: Recordings) -> None:
        stimuli = recordings.stimuli(self.of)
        if "outline" not in stimuli.maps and len(stimuli.shape) != 2:
            raise InputError(
                f"an outline can be estimated only in pictures, and the stimuli are "
                f'{describe_shape(stimuli.shape)}. Put an array "outline" beside them in an .npz.'
            )

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        stimuli, found = recordings.stimuli(self.of), recordings.final(self.of)
        if found.shape != stimuli.images.shape:
            raise SettingError("of", f'"{self.of}" is not on the grid of the stimuli.')
        if known := "outline" in stimuli.maps:
            outline = stimuli.maps["outline"].astype(float)
            inside = outline > outline.max() / 2
        else:
            tolerance = self.tolerance * float(np.ptp(stimuli.images))
            inside = np.array([estimated_object(image, tolerance) for image in stimuli.images])
        near = np.array([distances_to_edge(one) <= self.within for one in inside]) & stimuli.valid
        if not near.any():
            raise InputError("no stimulus has an outline: each is all object or all background.")
        near, points = near.reshape(len(near), -1), found.values.reshape(len(near), -1) != 0
        shares = (near & points).sum(axis=1) / np.maximum(points.sum(axis=1), 1)
        return {
            "share": shares.mean(),
            "chance": near[:, stimuli.valid.ravel()].mean(),
            "known": known,
            "inside": per_stimulus(found, inside.astype(np.int8), *unit_dimensions(stimuli.shape)),
            "shares": per_stimulus(found, shares),
        }
