"""Rebuilding images from a fixed number of values: figure 6 and appendix C."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from neurosim import (
    Array,
    ConnectionName,
    LowRank,
    Readout,
    Recordings,
    ResultName,
    SettingError,
    in_parallel,
    per_stimulus,
    shared,
    unit_dimensions,
)
from neurosim_plugins.lfa import codes
from neurosim_plugins.lfa.codes import Code, Whitening
from neurosim_plugins.lfa.readouts import final_values
from neurosim_plugins.lfa.serial import Criterion, batches

MSE = "mean square error"
# Gives some images' codes, one for each number of values.
Encoder = Callable[[Array], Iterable[Code]]


def _gains(weights: LowRank) -> Array:
    """Return the gains of Q diag(gains) Qᵀ, or none if the weights are not of that form."""
    left, basis = weights.left, weights.right
    if left.shape == basis.shape and np.allclose(
        basis.T @ basis, np.eye(basis.shape[1]), atol=1e-5
    ):
        gains = np.einsum("xn,xn->n", left, basis)
        if (gains > 0).all() and np.allclose(np.einsum("xn,xn->n", left, left), gains**2, 1e-4, 0):
            return np.asarray(gains, float)
    return np.empty(0)


def valid_points(recordings: Recordings, name: str) -> Array:
    """Return the mask of a recording's stimuli, if its layer is on their grid."""
    valid, shape = recordings.stimuli(name).valid, recordings.final(name).shape[1:]
    return valid if valid.shape == shape else np.ones(shape, bool)


@dataclass(frozen=True, eq=False)
class Trial:
    """Images to encode, and what their reconstructions are held to. All are (images, pixels)."""

    kernel: Whitening
    images: Array
    truth: Array
    counted: Array
    valid: Array

    def errors(self, batch: Array, rebuilt: Array) -> Array:
        counted = self.counted[batch]
        squares = np.square(rebuilt - self.truth[batch]).sum(axis=1, where=counted)
        return np.asarray(squares / np.maximum(counted.sum(axis=1), 1))


class OfImages(Readout):
    of: ResultName
    """The recording of the images."""
    kernel: ConnectionName
    """The connection that holds K."""
    values: PositiveInt
    """How many values describe an image, global coefficients included."""
    truth: ResultName | None = None
    """What to compare the reconstructions with, if not the images: say, those without noise."""
    where: ResultName | None = None
    """A recording that is not zero at the points where errors count. By default all do."""

    def trial(self, recordings: Recordings) -> Trial:
        weights = recordings.weights(self.kernel)
        if not (isinstance(weights, LowRank) and len(gains := shared(_gains, weights))):
            raise SettingError("kernel", f'"{self.kernel}" is not K. Give it the rule lfa.')
        if self.values > len(gains):
            raise SettingError(
                "values", f"{self.values} values are more than the {len(gains)} modes."
            )
        images, _ = final_values(recordings, self.of, "of", len(weights.right))

        def beside(setting: str, name: str) -> Array:
            found, _ = final_values(recordings, name, setting, images.shape[1])
            if not np.array_equal(
                recordings.stimuli(name).images, recordings.stimuli(self.of).images
            ):
                raise SettingError(setting, f'"{name}" and "{self.of}" are of different stimuli.')
            return found

        valid = valid_points(recordings, self.of)
        counted = np.broadcast_to(valid.ravel(), images.shape)
        return Trial(
            Whitening(np.asarray(weights.right, float), gains),
            images,
            beside("truth", self.truth) if self.truth else images,
            counted & (beside("where", self.where) != 0) if self.where else counted,
            valid,
        )


class _Reconstruction(OfImages):
    numbers = {
        "mse": MSE,
        "bits_mse": f"{MSE} within the budget of bits",
        "share": "values for each valid point",
    }
    arrays = {
        "images": "reconstruction",
        "errors": MSE,
        "curve": MSE,
        "bits_curve": MSE,
    }

    up_to: PositiveInt | None = None
    """Give the curves from 1 value to this many, or to the number of modes if that is less."""
    bits: PositiveInt = 400
    """A budget for the rounded values and any positions, met with the best count and rounding."""

    def encoder(self, recordings: Recordings, trial: Trial, counts: Sequence[int]) -> Encoder:
        raise NotImplementedError

    def _counts(self, modes: int) -> list[int]:
        if not self.up_to:
            return [self.values]
        most = min(self.up_to, modes)
        shares = np.array([0, 1, 2, 4, 6, 12, 20, 32]) / 32
        return sorted({self.values, *np.maximum(np.round(shares * most), 1).astype(int).tolist()})

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        trial = self.trial(recordings)
        counts = self._counts(len(trial.kernel.gains))
        encode = self.encoder(recordings, trial, counts)
        # From a step that few values reach, to one at which rounding is lost in the other errors.
        steps = trial.kernel.spreads[min(self.values, len(trial.kernel.gains) - 1)]
        steps = steps * 2.0 ** np.arange(2, -3, -1)
        rebuilt = np.empty(trial.images.shape)
        errors = np.empty((len(rebuilt), len(counts)))
        bits, rounded = np.empty((2, len(rebuilt), len(counts), len(steps)))

        def work(batch: Array) -> None:
            for index, code in enumerate(encode(trial.images[batch])):
                exact = code.decode(code.values)
                errors[batch, index] = trial.errors(batch, exact)
                if counts[index] == self.values:
                    rebuilt[batch] = exact
                for place, step in enumerate(steps):
                    values, bits[batch, index, place] = code.rounded(step)
                    rounded[batch, index, place] = trial.errors(batch, code.decode(values))

        in_parallel(work, batches(len(rebuilt)))
        nothing = trial.errors(np.arange(len(rebuilt)), np.zeros(1)).mean()
        least = partial(
            codes.frontier,
            np.append(bits.mean(axis=0), 0),
            np.append(rounded.mean(axis=0), nothing),
        )
        budgets = self.bits * np.arange(1, 11) / 4
        # Beyond its longest message a code has not been tried.
        tried = np.where(budgets <= bits.mean(axis=0).max(), least(budgets), np.nan)
        like, shape = recordings[self.of], trial.valid.shape
        own = errors[:, counts.index(self.values)]
        return {
            "mse": own.mean(),
            "share": self.values / np.count_nonzero(trial.valid),
            "bits_mse": least(np.array(self.bits)),
            "images": per_stimulus(like, rebuilt.reshape(-1, *shape), *unit_dimensions(shape)),
            "errors": per_stimulus(like, own),
            "curve": DataArray(errors.mean(axis=0), {"count": counts}, "count"),
            "bits_curve": DataArray(tried, {"bits": budgets}, "bits"),
        }


class PcaReconstruction(_Reconstruction):
    """Images rebuilt from their first principal components, with the error."""

    def encoder(self, recordings: Recordings, trial: Trial, counts: Sequence[int]) -> Encoder:
        return lambda images: (codes.global_code(trial.kernel, images, n) for n in counts)


class Hybrid(OfImages):
    global_modes: NonNegativeInt = 1
    """How many of the values are coefficients of the first modes. The rest are points."""
    crossover: ResultName | None = None
    """A result that gives that number instead, such as a `crossover` readout's."""

    def trial(self, recordings: Recordings) -> Trial:
        trial = super().trial(recordings)
        gains = trial.kernel.gains
        if gains[-1] < gains.max() / 2:
            raise SettingError(
                "kernel",
                f'"{self.kernel}" damps its modes beyond number {gains.argmax() + 1} so much that '
                'undoing it would magnify the points\' errors. Lower its "noise", which is in the '
                "units of the data, or use fewer modes.",
            )
        return trial

    def first(self, recordings: Recordings) -> int:
        if self.crossover is None:
            return min(self.global_modes, self.values)
        found = recordings[self.crossover]
        if found.ndim or not 0 <= float(found) < math.inf:
            raise SettingError("crossover", f'"{self.crossover}" is not a number of modes.')
        return min(round(float(found)), self.values)


class LfaReconstruction(_Reconstruction, Hybrid):
    """Images rebuilt from a few global modes and the output at the serial algorithm's points."""

    criterion: Criterion = "worst"
    """Add the point that is `worst` predicted, or the one that leaves the lowest `total` error."""

    def encoder(self, recordings: Recordings, trial: Trial, counts: Sequence[int]) -> Encoder:
        first = self.first(recordings)
        return lambda x: codes.hybrid_codes(trial.kernel, x, counts, first, self.criterion)


class DirectReconstruction(_Reconstruction):
    """Images rebuilt from their own pixels at the serial algorithm's points, with R for P.

    R is made of the kernel's modes, so give that `modes: all` and no noise.
    """

    def encoder(self, recordings: Recordings, trial: Trial, counts: Sequence[int]) -> Encoder:
        return lambda images: codes.direct_codes(trial.kernel, images, counts)


class GridReconstruction(_Reconstruction):
    """Images rebuilt from the first mode and a uniform grid of samples, interpolated linearly."""

    def encoder(self, recordings: Recordings, trial: Trial, counts: Sequence[int]) -> Encoder:
        grids = [codes.uniform_grid(trial.valid, count - 1) for count in counts]
        return lambda images: (
            codes.grid_code(trial.kernel, images, trial.valid, places)
            if count > 1
            else codes.global_code(trial.kernel, images, 1)
            for count, places in zip(counts, grids, strict=True)
        )
