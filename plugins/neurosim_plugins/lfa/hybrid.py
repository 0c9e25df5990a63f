"""Where global modes should give way to local points, and how to pool the two (appendix B)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from neurosim import (
    Array,
    Readout,
    Recordings,
    ResultName,
    SettingError,
    Stimuli,
    in_parallel,
    shared,
    spaced,
    unit_dimensions,
)
from neurosim_plugins.lfa.codes import Whitening, hybrid_codes, hybrid_points
from neurosim_plugins.lfa.modes import find_modes, repeats
from neurosim_plugins.lfa.reconstruction import MSE, Hybrid, valid_points
from neurosim_plugins.lfa.serial import batches

# The crossovers to try, as shares of the values. The last is plain PCA.
_SHARES = np.array([0, 2, 4, 8, 12, 16, 24, 32, 48, 64]) / 64


class _OfEnsemble(Readout):
    of: ResultName
    """The recording of the ensemble's images."""
    modes: PositiveInt
    """The number of modes, N."""

    def check(self, recordings: Recordings) -> None:
        ensemble = recordings.stimuli(self.of)
        # A preview's stimuli are all blank.
        if ensemble.images.any():
            count, named = shared(repeats, ensemble)
            if self.modes > (most := len(ensemble) - count):
                raise SettingError(
                    "modes",
                    f"{self.modes} modes were asked for, but only {most} of the {len(ensemble)} "
                    f"images add anything{': ' * bool(named)}{named}. Ask for {most} or fewer.",
                )

    def images(self, recordings: Recordings) -> Array:
        values = recordings.final(self.of).values
        return values.reshape(len(values), -1).astype(float, copy=False)


class Spectrum(_OfEnsemble):
    """An ensemble's eigenvalues and modes, and the crossover that they suggest (eq. B5)."""

    numbers = {"crossover": "global modes by the spectrum: those with λ / λ₁ ≥ 1 / N"}
    arrays = {"ratios": "λ / λ₁", "modes": "mode"}

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        modes = shared(find_modes, self.images(recordings), self.modes)
        ratios, shape = (
            modes.eigenvalues / modes.eigenvalues[0],
            recordings.final(self.of).shape[1:],
        )
        # The first few, and then some that are ever finer.
        shown = np.unique([1, 2, 3, *np.geomspace(4, max(self.modes, 4), 4).round().astype(int)])
        shown = shown[shown <= self.modes]
        pictures = modes.basis.T[shown - 1].reshape(-1, *shape)
        return {
            "crossover": np.count_nonzero(ratios >= 1 / self.modes),
            "ratios": DataArray(ratios, {"mode": np.arange(1, self.modes + 1)}, "mode"),
            "modes": DataArray(pictures, {"mode": shown}, ("mode", *unit_dimensions(shape))),
        }


def _groups(ensemble: Stimuli, by: str) -> Array:
    """Number the people. Without the label, an image goes with its copies and mirror images."""
    if by.casefold() in map(str.casefold, ensemble.labels):
        return np.unique(ensemble.complete(by), return_inverse=True)[1]
    images = ensemble.images
    if "mirrored" in ensemble.labels:
        images = images + images[..., ::-1]
    copies = replace(ensemble, images=images).copies()
    return np.unique([copies.get(i, i) for i in range(len(images))], return_inverse=True)[1]


class Crossover(_OfEnsemble):
    """The hybrid's best number of global modes, by cross-validation within the ensemble."""

    numbers = {"value": "global modes, by validation"}
    arrays = {"errors": f"{MSE} in validation"}

    values: PositiveInt
    """How many values describe an image, global coefficients included."""
    noise: NonNegativeFloat = 0
    """The noise n of K's filter."""
    by: str = "identity"
    """The label whose values are left out in turn. If the data has none, single images are."""
    folds: Annotated[int, Field(ge=2)] = 5
    """Into how many groups they are put. The modes are fitted anew without each."""
    stimuli: PositiveInt = 80
    """The most images to validate on, over all folds."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        images, groups = self.images(recordings), _groups(recordings.stimuli(self.of), self.by)
        if groups.max() == 0:
            raise SettingError("by", f"validation needs more than one {self.by} in the ensemble.")
        count = min(self.folds, groups.max() + 1)
        folds = recordings.random("crossover").permutation(groups.max() + 1)[groups] % count
        firsts = np.unique(np.maximum(np.round(_SHARES * self.values), 1).astype(int))
        valid = valid_points(recordings, self.of).ravel()

        def errors(fold: int) -> Array:
            modes = find_modes(images[folds != fold], self.modes, or_fewer=True)
            kernel = Whitening(modes.basis, modes.gains(1, self.noise))
            left_out = np.flatnonzero(folds == fold)
            tried = images[left_out[spaced(len(left_out), -(-self.stimuli // count))]]
            values = min(self.values, len(kernel.gains))

            def error(first: int) -> Array:
                (code,) = hybrid_codes(kernel, tried, [values], min(first, values))
                return np.asarray(
                    np.square(code.decode(code.values) - tried)[:, valid].mean(axis=1)
                )

            return np.array(in_parallel(error, firsts.tolist()))

        curve = np.hstack([errors(fold) for fold in range(count)]).mean(axis=1)
        return {
            "value": firsts[curve.argmin()],
            "errors": DataArray(curve, {"global_modes": firsts}, "global_modes"),
        }


def pooling(rows: Array, doubts: Array) -> Array:
    """Return the best linear estimator of a white vector from `rows` times it, plus errors.

    `doubts` are the errors' standard deviations, in units of the vector's own.
    """
    return np.asarray(np.linalg.solve(rows @ rows.T + np.diag(doubts**2), rows).T)


class SmoothHybrid(Hybrid):
    """The hybrid when its values are uncertain: taken as they come, or pooled by uncertainty.

    As in appendix B, a global coefficient errs by a share of the image's root mean square, and the
    output at a point by that share of the output's.
    """

    numbers = {
        "mse": f"{MSE}, with uncertain values pooled",
        "hard_mse": f"{MSE}, with uncertain values taken as they come",
    }
    arrays = {
        "curve": MSE,
        "hard_curve": MSE,
        "trust": "weight of a mode's own coefficient",
    }

    uncertainty: PositiveFloat = 0.05
    """That share, ε. The curves run from 0 to twice as much."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        trial, first = self.trial(recordings), max(self.first(recordings), 1)
        kernel, (pixels, modes) = trial.kernel, trial.kernel.basis.shape
        shares = self.uncertainty * np.arange(5) / 2
        # In units of a whitened coefficient, whose root mean square is √V.
        doubts = np.full(self.values, math.sqrt(modes / np.count_nonzero(trial.valid)))
        doubts[:first] = kernel.gains[:first] / kernel.gains[0]
        draws = recordings.random("uncertainty").standard_normal((len(trial.images), self.values))
        errors, trust = np.empty((len(draws), 2, len(shares))), np.empty((len(draws), first))

        def work(batch: Array) -> None:
            amplitudes = trial.images[batch] @ kernel.basis
            points = hybrid_points(kernel, amplitudes, first, self.values - first)
            found = np.empty((2, len(shares), len(batch), modes))
            for place, (index, own) in enumerate(zip(batch, points, strict=True)):
                rows = np.vstack([np.eye(first, modes), kernel.basis[own[own >= 0]]])
                doubt, exact = doubts[: len(rows)], rows @ (amplitudes[place] * kernel.gains)
                slips = math.sqrt(pixels) * doubt * draws[index, : len(rows)]
                estimators = [pooling(rows, share * doubt) for share in shares]
                for level, share in enumerate(shares):
                    found[0, level, place] = estimators[level] @ (exact + share * slips)
                    found[1, level, place] = estimators[0] @ (exact + share * slips)
                trust[index] = np.diag(estimators[2])[:first]
            for way, level in np.ndindex(found.shape[:2]):
                rebuilt = (found[way, level] / kernel.gains) @ kernel.basis.T
                errors[batch, way, level] = trial.errors(batch, rebuilt)

        in_parallel(work, batches(len(draws)))
        smooth, hard = errors.mean(axis=0)
        return {
            "mse": smooth[2],
            "hard_mse": hard[2],
            "curve": DataArray(smooth, {"uncertainty": shares}, "uncertainty"),
            "hard_curve": DataArray(hard, {"uncertainty": shares}, "uncertainty"),
            "trust": DataArray(trust.mean(axis=0), {"mode": np.arange(1, first + 1)}, "mode"),
        }
