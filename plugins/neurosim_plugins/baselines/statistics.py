"""Statistics of codes: independence, locality, entropy, and whether two differ in accuracy."""

from __future__ import annotations

from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from neurosim import Array, InputError, Readout, Recordings, ResultName, spaced

AtLeastTwo = Annotated[int, Field(ge=2)]


def mutual_information(first: Array, second: Array, bins: int) -> float:
    """Return it in bits, with bins of equal counts. Equal values share a bin."""
    a, b = (
        np.searchsorted(np.quantile(x, np.arange(1, bins) / bins), x.ravel())
        for x in (first, second)
    )
    joint = np.bincount(a * bins + b, minlength=bins**2).reshape(bins, bins) / a.size
    apart, seen = np.outer(joint.sum(axis=1), joint.sum(axis=0)), joint > 0
    return float(np.sum(joint[seen] * np.log2(joint[seen] / apart[seen])))


def locality(image: Array) -> float:
    """Return the largest share of the power, about the mean, in a window a quarter as wide."""
    from scipy.ndimage import uniform_filter

    power = (image - image.mean()) ** 2
    window = [max(round(side / 4), 1) for side in image.shape]
    most = uniform_filter(power, window, mode="constant").max() * np.prod(window)
    return float(most / (power.sum() or 1))


class BasisStatistics(Readout):
    """The mean mutual information between pairs of images, and how local each image is."""

    numbers = {
        "mi": "mutual information between images, in bits",
        "locality": "share of an image's power in its best window, a quarter as wide",
    }

    of: ResultName
    """A `basis`, of which the first images count; or a recording, from all over which they come."""
    images: AtLeastTwo = 10
    """How many images."""
    bins: Annotated[int, Field(ge=2, le=1024)] = 16
    """For the mutual information."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        array = recordings[self.of]
        if array.ndim < 2 or len(array) < 2:
            raise InputError(f'"{self.of}" must hold at least two images.')
        if array.dims[0] == "stimulus":
            array = recordings.final(self.of)[spaced(len(array), self.images)]
        images = array.values[: self.images].astype(float)
        return {
            "mi": np.mean(
                [mutual_information(a, b, self.bins) for a, b in combinations(images, 2)]
            ),
            "locality": np.mean([locality(image) for image in images]),
        }


def entropies(levels: Array) -> Array:
    """Return the entropy of each column of (stimuli, units) whole numbers, in bits."""
    count, units = levels.shape
    ordered = np.sort(levels.T, axis=1)
    starts = np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    places = np.flatnonzero(starts)
    shares = np.diff(places, append=starts.size) / count
    return np.bincount(places // count, -shares * np.log2(shares), units)


class PixelEntropy(Readout):
    """The entropy of a code's single units over the stimuli (Penev & Atick 1996, section 4).

    It is that of each unit's histogram, so it cannot exceed log₂ of the number of stimuli.
    """

    numbers = {"value": "entropy of a unit, in bits", "total": "summed over the units, in bits"}
    arrays = {"map": "entropy (bits)"}

    of: ResultName
    """The code: a recording, or the `code` of another readout."""
    step: PositiveFloat
    """The width of a histogram's bins, in the code's own units. One is centred on zero."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        code = recordings.final(self.of)
        if len(code) < 2:
            raise InputError("an entropy needs at least two stimuli.")
        bits = entropies(np.round(code.values.reshape(len(code), -1) / self.step))
        pattern = code.isel(stimulus=0, drop=True).copy(data=bits.reshape(code.shape[1:]))
        return {"value": bits.mean(), "total": bits.sum(), "map": pattern}


class PairedTTest(Readout):
    """The two-sided paired t-test between two results that have one number for each stimulus."""

    kind = "paired_t_test"
    numbers = {"difference": "first less second", "p": "p of a paired t-test"}

    of: tuple[ResultName, ResultName]
    """The two results, such as the `correct` of two `nearest_neighbour` readouts."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from scipy.special import stdtr

        first, second = (recordings.final(name).values for name in self.of)
        if first.shape != second.shape or first.size != len(first):
            raise InputError("both results must have one number for each of the same stimuli.")
        differences = (first - second)[np.isfinite(first - second)]
        if len(differences) < 2:
            raise InputError("the test needs at least two stimuli.")
        mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))
        p = 2 * stdtr(len(differences) - 1, -abs(mean) / error) if error else float(mean == 0)
        return {"difference": mean, "p": p}
