"""The serial sparsification algorithm (eqs. 16 to 18), and the error of any set of points.

An output is O = Qc. Predicting it from its values at some points projects c on those points'
rows of Q. So all work is on vectors of N modes, and P is never formed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from neurosim import Array, in_parallel

# Images that share each matrix product.
_BATCH = 64
# Below this share of the power, what is left of an output is rounding.
_EXHAUSTED = 1e-26
# Below this share of the largest variance, a point is one that the picks predict exactly.
_PREDICTED = 1e-12

# Add the point that is worst predicted, or the one that leaves the lowest total error.
Criterion = Literal["worst", "total"]


@dataclass(frozen=True, eq=False)
class Picks:
    points: Array
    """Flat indices, (images, points), in order. They are -1 once an image has stopped."""
    errors: Array
    """‖O − O_rec‖² / ‖O‖² with 0, 1, 2, … points, as (images, points + 1)."""


class _Search:
    """Finds the largest |basis · residual|, which is nearly all of the plain algorithm's work.

    Single precision is twice as fast. Where its rounding leaves a doubt, double precision decides.
    """

    def __init__(self, basis: Array, images: int) -> None:
        self.basis, self.rough = basis, np.ascontiguousarray(basis.T, np.float32)
        self.sizes = np.empty((images, len(basis)), np.float32)
        longest = np.sqrt(np.einsum("xn,xn->x", basis, basis).max())
        self.doubt = np.float32((basis.shape[1] + 4) * np.finfo(np.float32).eps * longest)

    def best(self, residual: Array, going: Array) -> Array:
        lengths = np.where(going, np.linalg.norm(residual, axis=1), np.inf)
        unit = (residual / lengths[:, None]).astype(np.float32)
        sizes = np.abs(np.matmul(unit, self.rough, out=self.sizes), out=self.sizes)
        rows, best = np.arange(len(sizes)), sizes.argmax(axis=1)
        least = sizes[rows, best] - self.doubt
        sizes[rows, best] = -1
        for row in np.flatnonzero((sizes.max(axis=1) >= least) & going):
            rivals = np.union1d(np.flatnonzero(sizes[row] >= least[row]), best[row])
            best[row] = rivals[np.abs(self.basis[rivals] @ residual[row]).argmax()]
        return np.asarray(best)


class _Ledger:
    """Each point's misfit, and how much of its variance the picks leave unexplained.

    The plain algorithm needs neither kept, and is faster without.
    """

    def __init__(self, basis: Array, signals: Array, criterion: Criterion) -> None:
        self.basis, self.misfit, self.criterion = basis, signals, criterion
        self.unknown = np.tile(np.einsum("xn,xn->x", basis, basis), (len(signals), 1))
        self.least = _PREDICTED * self.unknown.max()

    def best(self, residual: Array, going: Array) -> Array:
        """Return each image's next point, or -1 if no point is left that would add anything."""
        merits = np.square(self.misfit) * (self.unknown > self.least)
        if self.criterion == "total":
            # That is what a point would take off the total error.
            merits /= np.maximum(self.unknown, self.least)
        return np.where(merits.any(axis=1), merits.argmax(axis=1), -1)

    def add(self, directions: Array, amounts: Array) -> None:
        reach = directions @ self.basis.T
        self.misfit -= reach * amounts[:, None]
        self.unknown -= np.square(reach, out=reach)


def pursue(
    basis: Array,
    coefficients: Array,
    count: int,
    error: float = 0.0,
    criterion: Criterion = "worst",
    signals: Array | None = None,
) -> Picks:
    """Pick points for a few signals whose correlation is basis basisᵀ.

    They are `coefficients @ basis.T`, as outputs are, unless `signals` gives them with a part that
    lies outside that span, as noisy images have.
    """
    images, modes = coefficients.shape
    rows = np.arange(images)
    residual = coefficients.copy()
    power = np.einsum("in,in->i", residual, residual)
    points, errors = np.full((images, count), -1), np.empty((images, count + 1))
    errors[:, 0] = power > 0
    # The picked rows of Q, made orthonormal: a factor of P′ that grows by one row a step.
    factor = np.zeros((images, count, modes))
    finder: _Search | _Ledger
    if signals is not None or criterion == "total":
        whole = residual @ basis.T if signals is None else signals.copy()
        finder = _Ledger(basis, whole, criterion)
    else:
        finder = _Search(basis, images)
    for step in range(count):
        going = errors[:, step] > max(error, _EXHAUSTED)
        if not going.any():
            errors[:, step:] = errors[:, step, None]
            break
        best = finder.best(residual, going)
        going &= best >= 0
        new, earlier = basis[best] * going[:, None], factor[:, :step]
        # Twice, since one pass of Gram-Schmidt leaves an error that grows with P′'s condition.
        for _ in range(2):
            new -= (np.matmul(earlier, new[:, :, None]).transpose(0, 2, 1) @ earlier)[:, 0]
        length = np.where(going, np.linalg.norm(new, axis=1), 1)
        new /= length[:, None]
        factor[:, step] = new
        amounts = np.einsum("in,in->i", new, residual)
        if isinstance(finder, _Ledger):
            amounts = amounts if signals is None else finder.misfit[rows, best] / length
            finder.add(new, amounts)
        residual -= new * amounts[:, None]
        points[rows[going], step] = best[going]
        errors[:, step + 1] = np.einsum("in,in->i", residual, residual) / np.where(power, power, 1)
    return Picks(points, errors)


def batches(count: int) -> list[Array]:
    """Share some images' indices among jobs. An even number of them keeps two cores busy."""
    jobs = 2 * -(-count // (2 * _BATCH)) if count >= _BATCH // 4 else 1
    return np.array_split(np.arange(count), jobs)


def pick_points(
    basis: Array, outputs: Array, count: int, error: float = 0.0, criterion: Criterion = "worst"
) -> Picks:
    """Add points one by one, until there are `count` or the error is at most `error`."""
    coefficients = outputs @ basis
    parts = in_parallel(
        lambda batch: pursue(basis, coefficients[batch], count, error, criterion),
        batches(len(outputs)),
    )
    return Picks(np.vstack([p.points for p in parts]), np.vstack([p.errors for p in parts]))


def predict(basis: Array, output: Array, points: Array) -> Array:
    """Return the coefficients of O_rec, given one output and the flat indices of some points."""
    rows = basis[points]
    if 0 < len(points) < basis.shape[1]:
        orthonormal, triangle = np.linalg.qr(rows.T)
        pivots = np.abs(np.diag(triangle))
        if pivots.min() > 1e-7 * pivots.max():
            return np.asarray(orthonormal @ np.linalg.solve(triangle.T, output[points]))
    # Some of the points predict each other exactly, so P′ has no inverse.
    return np.asarray(np.linalg.lstsq(rows, output[points], rcond=1e-10)[0])


def prediction_errors(basis: Array, outputs: Array, points: list[Array]) -> Array:
    """Return ‖O − O_rec‖² / ‖O‖² for each output and its own points."""
    coefficients = outputs @ basis

    def error(index: int) -> float:
        wanted = coefficients[index]
        missed = wanted - predict(basis, outputs[index], points[index])
        return float(missed @ missed / (wanted @ wanted or 1))

    return np.array(in_parallel(error, range(len(outputs))))
