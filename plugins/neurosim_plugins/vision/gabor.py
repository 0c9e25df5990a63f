"""The energy model of V1 complex cells."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field, PositiveInt

from neurosim import Array, Layer, SettingError, Several, Shape, describe_shape, in_parallel

# Pixels filtered at once: enough for BLAS, and few enough to stay in the processor's cache.
_BATCH_PIXELS = 400_000
# Centres that share one product, which reads only the pixels within their reach.
_TILE = 16


def filter_matrix(size: int, centres: Array, sigma: float, frequency: float = 0) -> Array:
    """Return the (centres, size) matrix of a Gaussian, times a complex wave, along one axis.

    The signal is reflected at its edges.
    """
    offsets = np.arange(-math.ceil(6 * sigma), math.ceil(6 * sigma) + 1)
    taps = np.exp(-0.5 * (offsets / sigma) ** 2 + 2j * np.pi * frequency * offsets)
    places = (centres[:, None] + offsets) % (2 * size)
    matrix = np.zeros((len(centres), size), complex)
    np.add.at(
        matrix, (np.arange(len(centres))[:, None], np.minimum(places, 2 * size - 1 - places)), taps
    )
    return np.asarray(matrix / (math.sqrt(2 * math.pi) * sigma))


class _Filters:
    """Real filters along one axis, as (filters, centres, size), cut into tiles of centres."""

    def __init__(self, matrices: Array, dtype: DTypeLike) -> None:
        self.shape, self.tiles = matrices.shape[:2], []
        for first in range(0, matrices.shape[1], _TILE):
            taps = matrices[:, first : first + _TILE]
            read = np.flatnonzero(taps.any(axis=(0, 1)))
            reach = slice(read[0], read[-1] + 1)
            self.tiles.append((reach, taps[..., reach].astype(dtype)))

    def __call__(self, signals: Array) -> Array:
        """Filter the last axis. The result has the filters and the centres first, in its place."""
        flat = signals.reshape(-1, signals.shape[-1])
        pieces = [
            (taps.reshape(-1, taps.shape[2]) @ flat[:, reach].T).reshape(*taps.shape[:2], -1)
            for reach, taps in self.tiles
        ]
        whole = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
        return np.asarray(whole.reshape(*self.shape, *signals.shape[:-1]))


class _Scale:
    """All orientations at one wavelength.

    A round Gaussian times a plane wave is a row filter times a column filter. Two orientations
    that mirror each other share the cosines and sines of both.
    """

    def __init__(self, layer: Gabor, wavelength: float, shape: Shape, dtype: DTypeLike) -> None:
        octave = 2**layer.bandwidth
        sigma = wavelength / math.pi * math.sqrt(math.log(2) / 2) * (octave + 1) / (octave - 1)

        def parts(size: int, share: float) -> Array:
            wave = filter_matrix(size, layer.centres(size), sigma, share / wavelength)
            # Along its stripes a filter has no sine.
            return np.array([wave.real, wave.imag] if share > 1e-12 else [wave.real])

        angles = np.arange(layer.orientations // 2 + 1) * math.pi / layer.orientations
        across = [parts(shape[1], math.cos(angle)) for angle in angles]
        self.across = _Filters(np.concatenate(across), dtype)
        self.splits = np.cumsum([len(x) for x in across])[:-1]
        self.down = [_Filters(parts(shape[0], math.sin(angle)), dtype) for angle in angles]

    def measure(self, images: Array, energy: Array) -> None:
        """Fill `energy`, which is (orientations, rows, columns, images)."""
        for turn, filtered in enumerate(np.split(self.across(images), self.splits)):
            parts = [part for both in self.down[turn](filtered) for part in both.swapaxes(0, 1)]
            if len(parts) < 4:
                energy[turn] = sum(part * part for part in parts)
                continue
            cos_cos, cos_sin, sin_cos, sin_sin = parts
            energy[turn] = np.square(cos_cos - sin_sin) + np.square(sin_cos + cos_sin)
            energy[-turn] = np.square(cos_cos + sin_sin) + np.square(sin_cos - cos_sin)


class Gabor(Layer):
    """V1 complex cells: the summed squares of sine and cosine Gabor filters, on a grid.

    The output is (channels, rows, columns). Channels run through the orientations of each
    wavelength in turn, starting with vertical stripes.
    """

    wavelengths: Annotated[Several[Annotated[float, Field(ge=2, le=4096)]], Field(min_length=1)] = (
        32,
        16,
        8,
        4,
    )
    """In pixels."""
    orientations: PositiveInt = 4
    """How many, evenly spaced over 180 degrees."""
    spacing: PositiveInt = 8
    """Pixels between the filters' centres. The grid is centred in the image."""
    bandwidth: Annotated[float, Field(ge=0.1, le=4)] = 1
    """In octaves, at half height."""

    def centres(self, size: int) -> Array:
        count = max(size // self.spacing, 1)
        return (size - (count - 1) * self.spacing) // 2 + self.spacing * np.arange(count)

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 2:
            raise SettingError(
                "from", f"Gabor filters need rows × columns, not {describe_shape(shape)}."
            )
        return len(self.wavelengths) * self.orientations, *(len(self.centres(n)) for n in shape)

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        shape = values.shape[1:]
        scales = [_Scale(self, wavelength, shape, values.dtype) for wavelength in self.wavelengths]
        energy = np.empty((len(values), *self.output_shape(shape)), values.dtype)
        count = max(_BATCH_PIXELS // math.prod(shape), 1)

        def measure(first: int) -> None:
            batch = slice(first, first + count)
            channels = np.split(np.moveaxis(energy[batch], 0, -1), len(scales))
            for scale, own in zip(scales, channels, strict=True):
                scale.measure(values[batch], own)

        in_parallel(measure, range(0, len(values), count))
        return energy
