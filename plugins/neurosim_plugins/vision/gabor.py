"""The energy model of V1 complex cells."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from neurosim import Array, Layer, SettingError, Several, Shape, describe_shape

# Images filtered at once, which bounds the memory of the products between.
_BATCH = 256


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

    def _centres(self, size: int) -> Array:
        count = max(size // self.spacing, 1)
        return (size - (count - 1) * self.spacing) // 2 + self.spacing * np.arange(count)

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 2:
            raise SettingError(
                "from", f"Gabor filters need rows × columns, not {describe_shape(shape)}."
            )
        return len(self.wavelengths) * self.orientations, *(len(self._centres(n)) for n in shape)

    def transform(self, values: Array, fitted: Mapping[str, Array]) -> Array:
        # A round Gaussian times a plane wave is a row filter times a column filter.
        height, width = values.shape[1:]
        down, across = [], []
        octave = 2**self.bandwidth
        for wavelength in self.wavelengths:
            sigma = wavelength / math.pi * math.sqrt(math.log(2) / 2) * (octave + 1) / (octave - 1)
            for angle in np.arange(self.orientations) * math.pi / self.orientations:
                down.append(
                    filter_matrix(
                        height, self._centres(height), sigma, math.sin(angle) / wavelength
                    )
                )
                across.append(
                    filter_matrix(width, self._centres(width), sigma, math.cos(angle) / wavelength)
                )
        kind = np.result_type(values, np.complex64)
        rows = np.array(down, kind)
        # As pairs of real columns, so that the large product is a real one.
        columns = np.ascontiguousarray(np.vstack(across).T, kind).view(values.dtype)
        energy = np.empty((len(values), *self.output_shape((height, width))), values.dtype)
        for start in range(0, len(values), _BATCH):
            batch = values[start : start + _BATCH]
            filtered = (batch.reshape(-1, width) @ columns).view(kind)
            response = rows @ filtered.reshape(len(batch), height, len(rows), -1).swapaxes(1, 2)
            energy[start : start + _BATCH] = response.real**2 + response.imag**2
        return energy
