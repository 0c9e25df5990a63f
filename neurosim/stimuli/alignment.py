"""Turning, scaling and cropping each picture so that two landmarks fall on fixed places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InputError, describe_shape, suggest
from neurosim.spec.data import Align
from neurosim.stimuli.collection import Stimuli, joined

# The endings of the two labels that give a landmark's row and column.
_ENDINGS = (("_y", "_x"), ("_row", "_column"))


@runtime_checkable
class InPieces(Protocol):
    """A source that can give a few stimuli at a time, each piece at its own full size."""

    def pieces(self) -> Iterator[Stimuli]: ...


def _landmark(stimuli: Stimuli, name: str) -> Array:
    """Return (stimuli, 2) rows and columns: the source's own, or else those in its labels."""
    if name in stimuli.landmarks:
        return stimuli.landmarks[name]
    labels = {label.casefold() for label in stimuli.labels}
    for endings in _ENDINGS:
        if any((name + ending).casefold() in labels for ending in endings):
            return np.stack([stimuli.numbers(name + ending) for ending in endings], axis=1)
    known = [*stimuli.landmarks, *(x.rpartition("_")[0] for x in labels if x.endswith("_x"))]
    raise InputError(
        f'the data has no landmark "{name}". Give it the labels {name}_x and {name}_y, in '
        f"pixels.{suggest(name, known)}"
    )


def _check(stimuli: Stimuli, places: dict[str, Array]) -> None:
    for name, at in places.items():
        inside = ((at >= -0.5) & (at <= np.subtract(stimuli.shape, 0.5))).all(axis=1)
        if not inside.all():
            index = int(np.argmin(inside))
            raise InputError(
                f'the landmark "{name}" of {stimuli.name(index)} is at x = {at[index, 1]:g}, '
                f"y = {at[index, 0]:g}, outside its {stimuli.shape[1]} columns and "
                f"{stimuli.shape[0]} rows."
            )
    first, second = places.values()
    if len(close := np.flatnonzero(np.linalg.norm(first - second, axis=1) < 1)):
        raise InputError(
            f"{' and '.join(places)} of {stimuli.name(int(close[0]))} are less than a pixel "
            "apart. Landmarks are in pixels, not in shares of the picture."
        )


def _complex(places: Array) -> Array:
    """As x + iy, so that turning and scaling are one product."""
    return np.asarray(places[..., 1] + 1j * places[..., 0])


def _sampled(image: Array, places: Array, scale: float) -> Array:
    """Interpolate at some places, after smoothing away what their spacing cannot hold."""
    from scipy.ndimage import gaussian_filter, map_coordinates

    blur = np.sqrt(max(scale**2 - 1, 0) / 6)
    at, last = np.array([places.imag, places.real]), np.subtract(image.shape, 1)
    # Only the window's surroundings are smoothed, since a photograph may be far larger.
    low = np.clip(at.min(axis=(1, 2)) - 4 * blur - 1, 0, last).astype(int)
    high = np.clip(at.max(axis=(1, 2)) + 4 * blur + 2, 0, last).astype(int) + 1
    near = np.asarray(image[low[0] : high[0], low[1] : high[1]], float)
    smooth = gaussian_filter(near, blur, mode="nearest")
    return np.asarray(map_coordinates(smooth, at - low[:, None, None], order=1, mode="nearest"))


def aligned(stimuli: Stimuli, align: Align) -> Stimuli:
    """Align the stimuli with their maps and landmarks. Doing it again changes nothing."""
    if len(stimuli.shape) != 2:
        raise InputError(
            f"only pictures can be aligned, but the stimuli are {describe_shape(stimuli.shape)}."
        )
    places = {name: _landmark(stimuli, name) for name in align.landmarks}
    _check(stimuli, places)
    first, second = map(_complex, places.values())
    # Some call the eye on the picture's left the right one, so the names do not set the direction.
    steps = (second - first) * np.where(second.real < first.real, -1, 1) / align.distance
    middles, anchor = (first + second) / 2, (align.window[1] - 1) / 2 + 1j * align.row
    landmarks = {**stimuli.landmarks, **places}
    if stimuli.shape == align.window and np.allclose([steps - 1, middles - anchor], 0):
        return replace(stimuli, landmarks=landmarks)
    window = _complex(np.moveaxis(np.indices(align.window), 0, -1)) - anchor

    def warped(images: Array) -> Array:
        each = zip(images, middles, steps, strict=True)
        return np.stack(
            [_sampled(x, middle + step * window, abs(step)) for x, middle, step in each]
        )

    def moved(at: Array) -> Array:
        new = (_complex(at) - middles) / steps + anchor
        return np.stack([new.imag, new.real], axis=1)

    return replace(
        stimuli,
        images=warped(stimuli.images),
        maps={name: warped(values) for name, values in stimuli.maps.items()},
        landmarks={name: moved(at) for name, at in landmarks.items()},
    )


def aligned_in_pieces(source: InPieces, align: Align) -> Stimuli:
    """Align as the pictures are read: they may differ in size, and need not fit in memory."""
    return joined([aligned(piece, align) for piece in source.pieces()])
