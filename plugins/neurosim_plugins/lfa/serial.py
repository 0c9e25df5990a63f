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
# Above this cosine, two directions are further from orthogonal than rounding explains.
_SKEWED = 2e-14
# Bytes that stay in the processor's cache from one pass over them to the next.
_CACHED = 1 << 20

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
        self.basis, self.rough = basis, np.empty(basis.shape[::-1], np.float32)
        # Transposed piece by piece, which stays in the cache.
        for first in range(0, len(basis), 128):
            self.rough[:, first : first + 128] = basis[first : first + 128].T
        self.sizes = np.empty((images, len(basis)), np.float32)
        longest = np.sqrt(np.vecdot(basis, basis).max())
        self.doubt = np.float32((basis.shape[1] + 4) * np.finfo(np.float32).eps * longest)

    def best(self, residual: Array, going: Array) -> Array:
        lengths = np.where(going, np.sqrt(np.vecdot(residual, residual)), np.inf)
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
        self.unknown = np.tile(np.vecdot(basis, basis), (len(signals), 1))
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


class _Span:
    """Each image's picked rows of Q, made orthonormal: a factor of P′ that grows by one a step."""

    def __init__(self, images: int, count: int, modes: int) -> None:
        self.directions, self.size = np.empty((images, count, modes)), 0
        self.total = np.zeros((images, modes))

    def _project_out(self, rows: Array, images: slice) -> None:
        earlier, own = self.directions[images, : self.size], rows[images, None]
        own -= (own @ earlier.swapaxes(1, 2)) @ earlier

    def add(self, rows: Array) -> Array:
        """Turn a row for each image into its new direction, and return the length of that part."""
        together = max(_CACHED // (rows[0].nbytes * self.size or 1), 1)
        for first in range(0, len(rows), together):
            self._project_out(rows, slice(first, first + together))
        # One pass of Gram-Schmidt leaves an error that grows with P′'s condition. It shows against
        # the sum of the earlier directions, and a second pass removes it.
        skewed = np.abs(np.vecdot(rows, self.total)) > _SKEWED * np.sqrt(np.vecdot(rows, rows))
        for image in np.flatnonzero(skewed):
            self._project_out(rows, slice(image, image + 1))
        lengths = np.sqrt(np.vecdot(rows, rows))
        lengths[lengths == 0] = 1
        rows /= lengths[:, None]
        self.directions[:, self.size] = rows
        self.total += rows
        self.size += 1
        return np.asarray(lengths)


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
    power = np.vecdot(residual, residual)
    points, errors = np.full((images, count), -1), np.empty((images, count + 1))
    errors[:, 0] = power > 0
    span = _Span(images, count, modes)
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
        new = basis[best] * going[:, None]
        length = span.add(new)
        amounts = np.vecdot(new, residual)
        if isinstance(finder, _Ledger):
            amounts = amounts if signals is None else finder.misfit[rows, best] / length
            finder.add(new, amounts)
        residual -= new * amounts[:, None]
        points[rows[going], step] = best[going]
        errors[:, step + 1] = np.vecdot(residual, residual) / np.where(power, power, 1)
    return Picks(points, errors)


def batches(count: int) -> list[Array]:
    """Share some images' indices among jobs. An even number of them keeps two cores busy."""
    jobs = 2 * -(-count // (2 * _BATCH)) if count >= _BATCH // 4 else 1
    # BLAS takes rows in fours.
    return np.split(
        np.arange(count), 4 * np.round(np.arange(1, jobs) * count / jobs / 4).astype(int)
    )


def pick_points(
    basis: Array,
    coefficients: Array,
    count: int,
    error: float = 0.0,
    criterion: Criterion = "worst",
) -> Picks:
    """Add points one by one, until there are `count` or the error is at most `error`."""
    parts = in_parallel(
        lambda batch: pursue(basis, coefficients[batch], count, error, criterion),
        batches(len(coefficients)),
    )
    return Picks(np.vstack([p.points for p in parts]), np.vstack([p.errors for p in parts]))


def predict(basis: Array, output: Array, points: Array) -> Array:
    """Return the coefficients of O_rec, given one output and the flat indices of some points."""
    from scipy.linalg import lstsq, solve_triangular

    rows, values = basis[points], output[points]
    count, modes = rows.shape
    if not count:
        return np.zeros(modes)
    # Only R is made, which is half the work of a QR decomposition.
    tall = rows.T if count < modes else np.column_stack([rows, values])
    triangle = np.asarray(np.linalg.qr(tall, "r"))
    pivots = np.abs(np.diag(triangle)[:modes])
    if pivots.min() <= 1e-7 * pivots.max():
        # Some of the points predict each other exactly, so P′ has no inverse. NumPy's own solver
        # can fail to converge on rows of Q.
        return np.asarray(lstsq(rows, values, 1e-10, lapack_driver="gelsy")[0])
    if count < modes:
        return np.asarray(
            solve_triangular(triangle, solve_triangular(triangle, values, "T")) @ rows
        )
    return np.asarray(solve_triangular(triangle[:modes, :modes], triangle[:modes, modes]))


def prediction_errors(basis: Array, outputs: Array, points: list[Array]) -> Array:
    """Return ‖O − O_rec‖² / ‖O‖² for each output and its own points."""
    coefficients = outputs @ basis

    def error(index: int) -> float:
        wanted = coefficients[index]
        missed = wanted - predict(basis, outputs[index], points[index])
        return float(missed @ missed / (wanted @ wanted or 1))

    return np.array(in_parallel(error, range(len(outputs))))
