"""Measures of what the classic rules learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from neurosim import Array, ConnectionName, Readout, Recordings, ResultName, SettingError


def _flat(recordings: Recordings, name: str) -> Array:
    values = recordings.final(name).values
    return values.reshape(len(values), -1).astype(float)


def _unit_length(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300))


class PrincipalCosines(Readout):
    """The cosine between each unit's weights and the principal component of the same rank."""

    numbers = {"least": "least cosine with a principal component"}
    arrays = {"cosines": "cosine with its principal component"}

    of: ResultName
    """Recorded weights. With a time course, `cosines` is one too."""
    inputs: ResultName
    """A recording of what they receive. Its mean is not removed."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        weights, inputs = recordings[self.of], _flat(recordings, self.inputs)
        components = np.linalg.svd(inputs, full_matrices=False)[2][: weights.sizes.get("post", 0)]
        if weights.dims[-2:] != ("post", "pre") or weights.shape[-2:] != components.shape:
            raise SettingError(
                "of", f'"{self.of}" is not weights from "{self.inputs}" to fewer units.'
            )
        products = abs((weights * DataArray(components, dims=("post", "pre"))).sum("pre"))
        cosines = (products / ((weights**2).sum("pre") ** 0.5).clip(1e-300)).rename(post="unit")
        return {"least": cosines.values.reshape(-1, len(components))[-1].min(), "cosines": cosines}


class Selectivity(Readout):
    """One less a unit's mean response over its greatest. For one of K stimuli it is 1 - 1 / K."""

    numbers = {"value": "selectivity", "peak": "greatest response"}

    of: ResultName
    """The recording. Its units are averaged."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        responses = _flat(recordings, self.of).clip(0)
        peaks = responses.max(axis=0)
        each = np.where(peaks > 0, 1 - responses.mean(axis=0) / peaks.clip(1e-300), 0)
        return {"value": each.mean(), "peak": peaks.mean()}


class CellInformation(Readout):
    """What one cell's response tells of one value of a label (as in Rolls & Milward 2000).

    It is the sum over binned responses r of P(r | s) log2 (P(r | s) / P(r)), for values s that
    raise the response. Values count as equally likely, so the most is log2 of their number.
    """

    numbers = {
        "value": "information of the best cells for each value (bits)",
        "most": "the most that there can be (bits)",
        "perfect": "values that some cell tells from all others",
    }
    arrays = {"ranked": "single-cell information (bits)"}

    of: ResultName
    """The recording."""
    about: str = "identity"
    """The label."""
    bins: int = Field(3, ge=2, le=100)
    """Of equal width, over each cell's range."""
    best: int = Field(1, ge=1)
    """How many cells for each value go into `value`."""

    def check(self, recordings: Recordings) -> None:
        recordings.stimuli(self.of).complete(self.about)

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        responses, texts = _flat(recordings, self.of), recordings.stimuli(self.of).texts(self.about)
        members = texts == np.unique(texts)[:, None]
        members = members / members.sum(axis=1, keepdims=True)
        shares = (responses - responses.min(axis=0)) / np.ptp(responses, axis=0).clip(1e-300)
        bins = np.minimum(shares * self.bins, self.bins - 1).astype(int)
        given = np.stack([members @ (bins == index) for index in range(self.bins)])
        ratios = given / given.mean(axis=1, keepdims=True).clip(1e-300)
        bits = (given * np.log2(ratios.clip(1e-300))).sum(axis=0)
        means = members @ responses
        bits, most = np.where(means > means.mean(axis=0), bits, 0), np.log2(len(members))
        ranked = np.sort(bits.max(axis=0))[::-1]
        return {
            "value": np.sort(bits, axis=1)[:, -self.best :].mean(),
            "most": most,
            "perfect": np.count_nonzero(bits.max(axis=1) > most - 1e-9),
            "ranked": DataArray(ranked, {"rank": np.arange(len(ranked)) + 1}, "rank"),
        }


class VersusLasso(Readout):
    """How far a sparse code is from scikit-learn's Lasso on the same dictionary."""

    numbers = {"difference": "largest difference from the Lasso", "active": "active units"}
    arrays = {"codes": "coefficient"}

    of: ResultName
    """The code a, which should minimise |x - Wᵀa|² / 2 + penalty |a|₁."""
    inputs: ResultName
    """A recording of x."""
    weights: ConnectionName
    """W."""
    penalty: PositiveFloat
    """The soft threshold."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from sklearn.linear_model import Lasso
        from xarray import DataArray

        ours, inputs = _flat(recordings, self.of), _flat(recordings, self.inputs)
        lasso = Lasso(
            self.penalty / inputs.shape[1], fit_intercept=False, tol=1e-12, max_iter=10**5
        )
        theirs = lasso.fit(recordings.weights(self.weights).matrix().T, inputs.T).coef_
        by = {"by": ["network", "Lasso"]}
        return {
            "difference": np.abs(ours - theirs).max(),
            "active": np.count_nonzero(ours) / len(ours),
            "codes": DataArray([ours[0], np.atleast_2d(theirs)[0]], by, ("by", "unit")),
        }


class Orientedness(Readout):
    """How much of a receptive field's spectral power has one orientation: 1 for a grating."""

    numbers = {"value": "median orientedness", "shuffled": "the same, with the weights shuffled"}

    of: ConnectionName
    """A connection from a sheet."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        shape, weights = recordings.shapes(self.of)[1], recordings.weights(self.of).matrix()
        if len(shape) != 2:
            raise SettingError("of", f'"{self.of}" does not come from a layer of rows and columns.')
        waves = np.add.outer(1j * np.fft.fftfreq(4 * shape[0]), np.fft.fftfreq(4 * shape[1]))
        # Within a disc, since the corners of the spectrum favour the diagonals.
        disc = (np.abs(waves) > 0) & (np.abs(waves) < 0.5)

        def median(fields: Array) -> float:
            spectra = np.fft.fft2(_unit_length(fields).reshape(-1, *shape), waves.shape)
            power = np.abs(spectra[:, disc]) ** 2
            resultants = np.abs(power @ np.exp(2j * np.angle(waves[disc])))
            return float(np.median(resultants / power.sum(axis=1).clip(1e-300)))

        shuffled = recordings.random("orientedness").permuted(weights, axis=1)
        return {"value": median(weights), "shuffled": median(shuffled)}
