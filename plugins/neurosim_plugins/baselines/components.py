"""PCA and ICA of any layer's recording, each as a code and a set of basis images."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from neurosim import (
    Array,
    InputError,
    Readout,
    Recordings,
    ResultName,
    SimulationError,
    per_stimulus,
    shared,
    unit_dimensions,
)

_MAX_ITERATIONS = 2000


def _decomposed(centred: Array, most: int | None) -> tuple[Array, Array, Array]:
    """Return the singular value decomposition, cut to the numerical rank."""
    if len(centred) > centred.shape[1]:
        right, strengths, left = _decomposed(centred.T, most)
        return left.T, strengths, right.T
    powers, left = np.linalg.eigh(centred @ centred.T)
    # Recordings may be in single precision, whose rounding is not a component.
    rank = int(np.count_nonzero(powers > 1e-12 * powers[-1]))
    if rank == 0:
        raise InputError("the recording does not vary, so it has no components.")
    keep = min(rank, most or rank)
    # The squares are several times as quick, but they cost a weak component its digits.
    if powers[-keep] > 1e-6 * powers[-1]:
        strengths, left = np.sqrt(powers[::-1][:keep]), left[:, ::-1][:, :keep]
        return left, strengths, (left / strengths).T @ centred
    # LAPACK is faster on tall matrices.
    right, strengths, left = np.linalg.svd(centred.T, full_matrices=False)
    return left.T[:, :keep], strengths[:keep], right.T[:keep]


def principal_components(values: Array, most: int | None) -> tuple[Array, Array]:
    """Return the (stimuli, components) code and the (components, units) basis, strongest first."""
    left, strengths, basis = _decomposed(values - values.mean(axis=0), most)
    return left * strengths, basis


class _Logistic:
    """The logistic density for Picard, with fewer passes and logarithms than its own `Tanh`."""

    def log_lik(self, source: Array) -> float:
        """Return the mean, which is all that Picard uses. One logarithm serves many factors."""
        sizes = np.abs(source)
        products = np.multiply.reduceat(1 + np.exp(-sizes), np.arange(0, len(source), 512))
        return float((sizes.sum() + 2 * np.log(products).sum()) / len(source))

    def score_and_der(self, sources: Array) -> tuple[Array, Array]:
        """Return tanh(u / 2) and its slope."""
        scores, slopes = np.empty_like(sources), np.empty_like(sources)
        for source, score, slope in zip(sources, scores, slopes, strict=True):
            np.subtract(1, 2 / (1 + np.exp(np.minimum(source, 100))), out=score)
            np.subtract(0.5, 0.5 * score * score, out=slope)
        return scores, slopes


def independent_components(
    values: Array, most: int | None, tolerance: float
) -> tuple[Array, Array]:
    """Return A and the sources U = WX, with stimuli as variables and units as observations.

    Rows of W are in order of their norm, largest first, and A is W's inverse.
    """
    from picard import picard

    left, strengths, right = _decomposed(values - values.mean(axis=1, keepdims=True), most)
    spreads = strengths / np.sqrt(values.shape[1])
    # Sphering by 2 C^(-1/2). Where C has no inverse, the sphered data stays in its own span.
    turn = left if left.shape[0] == left.shape[1] else np.eye(len(spreads))
    sphered = 2 * np.sqrt(values.shape[1]) * turn @ right
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Picard did not converge")
        _, unmixing, sources, iterations = picard(
            sphered,
            fun=_Logistic(),
            ortho=False,
            extended=False,
            whiten=False,
            centering=False,
            check_fun=False,
            w_init=np.eye(len(spreads)),
            tol=tolerance,
            max_iter=_MAX_ITERATIONS,
            return_n_iter=True,
        )
    if iterations >= _MAX_ITERATIONS - 1:
        raise SimulationError(
            f'ICA did not converge in {_MAX_ITERATIONS} iterations. Raise its "tolerance".'
        )
    filters = 2 * unmixing @ turn / spreads
    order = np.argsort(-np.linalg.norm(filters, axis=1), kind="stable")
    return (left @ np.linalg.inv(filters))[:, order], sources[order]


class _Components(Readout):
    numbers = {"components": "components"}
    arrays = {"code": "coefficient", "basis": "basis image"}

    of: ResultName
    """The recording."""
    at_most: PositiveInt | None = None
    """First reduce the recording to this many dimensions. By default it keeps its whole rank."""

    def decompose(self, values: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        recording = recordings.final(self.of)
        code, basis = self.decompose(recording.values.reshape(len(recording), -1).astype(float))
        # Each image's most extreme value is positive, since the sign is arbitrary.
        signs = np.where(basis.max(axis=1) >= -basis.min(axis=1), 1, -1)
        shape, numbers = recording.shape[1:], np.arange(1, len(basis) + 1)
        images = (basis * signs[:, None]).reshape(-1, *shape)
        return {
            "components": len(basis),
            "code": per_stimulus(recording, code * signs, "component", component=numbers),
            "basis": DataArray(
                images, {"component": numbers}, ("component", *unit_dimensions(shape))
            ),
        }


class Pca(_Components):
    """Principal components about the mean stimulus (eigenfaces), strongest first."""

    def decompose(self, values: Array) -> tuple[Array, Array]:
        return shared(principal_components, values, self.at_most)


class Ica(_Components):
    """Independent basis images by logistic infomax (Bell & Sejnowski 1995), found with Picard.

    Stimuli are the variables and units the observations. A stimulus's code is its row of the mixing
    matrix, and components come in order of the norm of their unmixing filter, largest first.
    """

    tolerance: PositiveFloat = 0.003
    """The largest entry of the relative gradient at which to stop."""

    def decompose(self, values: Array) -> tuple[Array, Array]:
        return shared(independent_components, values, self.at_most, self.tolerance)
