"""The modes of an ensemble, and the kernels that are made of them.

The convention: Q has orthonormal columns, and λ is an eigenvalue of the uncentred correlation
matrix R divided by the number of pixels V, as the paper's integral is (1/V) Σ. So λ and the
noise n² are in squared grey levels, P = QQᵀ, and K = Q diag(F / √λ) Qᵀ with F = λ / (λ + n²).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from neurosim import Array, LowRank, SettingError, Stimuli

_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Modes:
    basis: Array
    """Q, as (pixels, modes)."""
    eigenvalues: Array

    def gains(self, power: float, noise: float) -> Array:
        """Return (F / √λ) to a power, so that opposite powers undo each other."""
        return np.asarray((np.sqrt(self.eigenvalues) / (self.eigenvalues + noise**2)) ** power)

    def kernel(self, power: float, noise: float) -> LowRank:
        """Return the paper's K⁽ⁿ⁾: K for 1, P for 0, the reconstructor for -1, R / V for -2."""
        return LowRank(self.basis * self.gains(power, noise) if power else self.basis, self.basis)


def check_count(wanted: int, count: int, pixels: int) -> None:
    if wanted > (most := min(count, pixels)):
        raise SettingError(
            "modes",
            f"{wanted} modes were asked for, but {count} images of {pixels} pixels have at most "
            f"{most}. Ask for {most} or fewer, or give more images.",
        )


def repeats(ensemble: Stimuli) -> tuple[int, str]:
    """Return how many stimuli are copies or all zero, and words that name the first of each."""
    copies = ensemble.copies()
    blank = np.flatnonzero(~ensemble.images.reshape(len(ensemble), -1).any(axis=1)).tolist()
    named = [f"{ensemble.name(a)} is a copy of {ensemble.name(b)}" for a, b in copies.items()][:1]
    named += [f"{ensemble.name(index)} is blank" for index in blank[:1]]
    return len({*copies, *blank}), " and ".join(named)


def _leading(matrix: Array, wanted: int | None) -> tuple[Array, Array]:
    """Return at least the wanted eigenvalues of a symmetric matrix, largest first, and vectors."""
    size = len(matrix)
    if wanted is None or wanted > size // 6:
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        values, vectors = eigh(
            matrix.T, overwrite_a=True, subset_by_index=(size - wanted, size - 1)
        )
    return values[::-1], vectors[:, ::-1]


def find_modes(images: Array, wanted: int | None = None, or_fewer: bool = False) -> Modes:
    """Return the leading modes of (images, pixels), or all up to the numerical rank.

    It diagonalises the smaller of two matrices: images × images (the snapshot method) or
    pixels × pixels.
    """
    count, pixels = images.shape
    if wanted and or_fewer:
        wanted = min(wanted, count, pixels)
    check_count(wanted or 1, count, pixels)
    snapshot = count < pixels
    values, vectors = _leading(images @ images.T if snapshot else images.T @ images, wanted)
    rank = int(np.count_nonzero(values > values[0] * max(count, pixels) * np.finfo(float).eps))
    if rank == 0:
        raise SettingError("modes", "the images are all blank, so they have no modes.")
    if wanted and or_fewer:
        wanted = min(wanted, rank)
    if (wanted or rank) > rank:
        named = repeats(Stimuli(images))[1]
        raise SettingError(
            "modes",
            f"{wanted} modes were asked for, but these {count} images span only {rank}: some are "
            f"copies or mixtures of others. Ask for {rank} or fewer."
            + f" Counting those that are fitted from 0, {named}."
            * bool(named),
        )
    values, basis = values[: wanted or rank], vectors[:, : wanted or rank]
    if snapshot:
        basis = images.T @ (basis / np.sqrt(values))
        # Squaring the images cost the weak modes some digits. One Newton step restores QᵀQ = I.
        correction = 1.5 * np.eye(len(values)) - 0.5 * (basis.T @ basis)
        # In place, since Q may be hundreds of megabytes.
        for rows in np.split(basis, range(_ROWS, pixels, _ROWS)):
            rows[:] = rows @ correction
    basis = np.ascontiguousarray(basis)
    basis *= np.where(basis.max(axis=0) >= -basis.min(axis=0), 1.0, -1.0)
    return Modes(basis, values / (count * pixels))
