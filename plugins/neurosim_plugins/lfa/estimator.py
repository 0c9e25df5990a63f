"""Local Feature Analysis as a scikit-learn transformer."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_scalar, validate_data

from neurosim import Array, InputError
from neurosim_plugins.lfa.modes import Modes, find_modes
from neurosim_plugins.lfa.serial import Criterion, pick_points, predict


def _finite(images: Array) -> Array:
    for index, image in enumerate(images):
        if not np.isfinite(image).all():
            pixel = int(np.argmin(np.isfinite(image)))
            found = "NaN" if np.isnan(image[pixel]) else "infinity"
            raise InputError(f"image {index} holds {found} at pixel {pixel}.")
    return images


class LFA(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Local Feature Analysis (Penev & Atick 1996) of (images, pixels) arrays.

    Parameters
    ----------
    n_modes : int or None
        The number of modes N, or None for as many as the images span.
    noise : float
        The noise n of the filter F = λ / (λ + n²), in the images' own units.

    Attributes
    ----------
    components_ : (n_modes, pixels) array
        The orthonormal modes of the uncentred images.
    eigenvalues_ : (n_modes,) array
        Their λ: the mean square, for one pixel, that each mode carries.
    """

    def __init__(self, n_modes: int | None = None, noise: float = 0.0) -> None:
        self.n_modes = n_modes
        self.noise = noise

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.n_modes is not None:
            check_scalar(self.n_modes, "n_modes", Integral, min_val=1)
        check_scalar(self.noise, "noise", Real, min_val=0)
        X = _finite(validate_data(self, X, dtype=np.float64, ensure_all_finite=False))
        try:
            modes = find_modes(X, self.n_modes)
        except InputError as error:
            sizes = f"n_samples={X.shape[0]}, n_features={X.shape[1]}"
            raise InputError(f"n_modes: {error.message} ({sizes})") from None
        self.components_, self.eigenvalues_ = modes.basis.T, modes.eigenvalues
        return self

    def _modes(self) -> Modes:
        check_is_fitted(self)
        return Modes(self.components_.T, self.eigenvalues_)

    def transform(self, X: Any) -> Array:
        """Return the output O = Kφ of each image, with one value for each pixel."""
        return np.asarray(self._coefficients(X) @ self.components_)

    def _coefficients(self, X: Any) -> Array:
        """Return the c of each output O = Qc."""
        modes = self._modes()
        X = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
        return np.asarray(_finite(X) @ modes.basis * modes.gains(1, self.noise))

    def inverse_transform(self, X: Any) -> Array:
        """Return the images of outputs. The noise filter is undone too."""
        return self._modes().kernel(-1, self.noise).apply(check_array(X, dtype=np.float64))

    def select(
        self,
        X: Any,
        n_points: int | None = None,
        error: float = 0.0,
        criterion: Criterion = "worst",
    ) -> Array:
        """Return the serial algorithm's flat indices, in order, with one row for each image.

        It stops at `n_points` (by default, the number of modes), or once ‖O − O_rec‖² / ‖O‖² is
        at most `error`. The rest of a row that has stopped early is -1. Each step adds the
        point that is `worst` predicted, or the one that leaves the lowest `total` error.
        """
        basis = self._modes().basis
        count = basis.shape[1] if n_points is None else n_points
        check_scalar(count, "n_points", Integral, min_val=0)
        check_scalar(error, "error", Real, min_val=0)
        if criterion not in get_args(Criterion):
            raise InputError(f'criterion must be "worst" or "total", not {criterion!r}.')
        if count > basis.shape[1]:
            raise InputError(
                f"n_points is {count}, but {basis.shape[1]} points already recover all "
                f"{basis.shape[1]} modes. Ask for no more points than modes."
            )
        return pick_points(basis, self._coefficients(X), count, error, criterion).points

    def predict_outputs(self, X: Any, points: Any) -> Array:
        """Return O_rec: each image's output, as its values at its own points predict it."""
        basis = self._modes().basis
        pairs = zip(self._coefficients(X) @ basis.T, map(np.asarray, points), strict=True)
        return np.array([basis @ predict(basis, output, own[own >= 0]) for output, own in pairs])
