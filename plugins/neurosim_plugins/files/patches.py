"""Random patches of the photographs that come inside scikit-image."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from neurosim import Array, SettingError, Several, Shape, Source, Stimuli, read_images

Photograph = Literal["grass", "gravel", "cat", "coffee", "brick", "rocket"]

# Each one's file and maker.
_PHOTOGRAPHS = {
    "grass": ("grass.png", "linolafett, CC0"),
    "gravel": ("gravel.png", "CC0Textures, CC0"),
    "cat": ("chelsea.png", "Stefan van der Walt, CC0"),
    "coffee": ("coffee.png", "Rachel Michetti, CC0"),
    "brick": ("brick.png", "CC0Textures, CC0"),
    "rocket": ("rocket.jpg", "SpaceX, public domain"),
}
# Olshausen & Field's cut-off, in cycles for each pixel, and the variance of their images.
_CUT_OFF, _VARIANCE = 0.4, 0.1
# Pixels left out at each edge, where the whitening filter reaches beyond the photograph.
_MARGIN = 4
MAX_PIXELS = 500_000_000


def whitened(image: Array) -> Array:
    """Filter by f exp(−(f / f₀)⁴), which flattens a natural image's spectrum below f₀."""
    from scipy.fft import dctn, idctn

    # The cosine transform reflects the image, where Fourier's would join its opposite edges.
    frequency = np.hypot(*np.ix_(*(np.arange(side) / (2 * side) for side in image.shape)))
    flat = idctn(dctn(image) * frequency * np.exp(-((frequency / _CUT_OFF) ** 4)))
    return np.asarray(flat * np.sqrt(_VARIANCE / flat.var()))


class Patches(Source):
    """Square patches, cut at random from natural photographs. The label is `photograph`."""

    count: PositiveInt = 10_000
    """How many patches. The first ones are the same whatever the number."""
    size: Annotated[int, Field(ge=2, le=256)] = 16
    """The side of a patch, in pixels."""
    remove_mean: bool = False
    """Subtract each patch's own mean."""
    whiten: bool = False
    """First flatten each photograph's spectrum, and scale it to a variance of 0.1 (Olshausen &
    Field). Otherwise the values are grey levels from 0 to 255."""
    photographs: Annotated[Several[Photograph], Field(min_length=1)] = (
        "grass",
        "gravel",
        "cat",
        "coffee",
    )
    """Which to cut from, in turn. There are also brick and rocket."""
    seed: NonNegativeInt = 0
    """Picks the places. It is apart from the run's seed."""

    def preview(self, size: Shape | None) -> Stimuli:
        return self._labelled(self._blank())

    def _blank(self) -> Array:
        if self.count * self.size**2 > MAX_PIXELS:
            raise SettingError(
                "count",
                f"{self.count:,} patches of {self.size} × {self.size} are over the limit of "
                f"{MAX_PIXELS:,} pixels in all. Ask for fewer, or smaller ones.",
            )
        return np.zeros((self.count, self.size, self.size))

    def _labelled(self, patches: Array) -> Stimuli:
        makers = ", ".join(f"{name} ({_PHOTOGRAPHS[name][1]})" for name in self.photographs)
        credit = f"The patches are cut from photographs that come with scikit-image: {makers}."
        names = np.resize(np.array(self.photographs), self.count)
        return Stimuli(patches, {"photograph": names}, credit=credit)

    def load(self, size: Shape | None) -> Stimuli:
        patches = self._blank()
        places = np.random.default_rng(self.seed).random((self.count, 2))
        for index, name in enumerate(self.photographs):
            # By its path, since scikit-image's own loaders would download a missing file.
            path = Path(str(files("skimage") / "data" / _PHOTOGRAPHS[name][0]))
            image = read_images([path])[0]
            image = (whitened(image) if self.whiten else image)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
            windows = np.lib.stride_tricks.sliding_window_view(image, (self.size, self.size))
            own = slice(index, None, len(self.photographs))
            patches[own] = windows[tuple((places[own] * windows.shape[:2]).astype(int).T)]
        if self.remove_mean:
            patches -= patches.mean(axis=(1, 2), keepdims=True)
        return self._labelled(patches)
