"""Ways to describe an image by a few values, and what those values cost in bits.

Everything that a decoder needs, apart from the values and any positions, comes from the ensemble.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from neurosim import Array, Shape
from neurosim_plugins.lfa.serial import Criterion, pursue


@dataclass(frozen=True, eq=False)
class Whitening:
    """The kernel K = Q diag(gains) Qᵀ."""

    basis: Array
    gains: Array

    @property
    def spreads(self) -> Array:
        """The root mean square of each mode's coefficient, as K expects it."""
        return np.asarray(math.sqrt(len(self.basis)) / self.gains)


@dataclass(frozen=True, eq=False)
class Code:
    """Some images' values, scaled so that an error in any one costs the image about as much."""

    values: Array
    spreads: Array
    """The root mean square that a decoder expects of each value."""
    decode: Callable[[Array], Array]
    """Turns (images, values) into (images, pixels)."""
    position_bits: float = 0

    def rounded(self, step: float) -> tuple[Array, Array]:
        """Return the values rounded to a step, and each image's bits in an ideal entropy code."""
        levels = np.round(self.values / step)
        # Each level's chance under a logistic density, whose tails forgive an unusual image.
        width = step / np.maximum(self.spreads * math.sqrt(3) / math.pi, 1e-9 * step)
        low, high = (np.abs(levels) - 0.5) * width, (np.abs(levels) + 0.5) * width
        nats = np.logaddexp(0, low) + np.logaddexp(0, -high) - np.log(-np.expm1(-width))
        return levels * step, nats.sum(axis=1) / math.log(2) + self.position_bits


def global_code(kernel: Whitening, images: Array, count: int) -> Code:
    """The first coefficients of the principal components (eq. 4)."""
    basis = kernel.basis[:, :count]
    return Code(images @ basis, kernel.spreads[:count], lambda values: values @ basis.T)


def _point_code(
    kernel: Whitening,
    amplitudes: Array,
    first: int,
    rows: Array,
    points: Array,
    outside: Array | None = None,
) -> Code:
    """The first modes' amplitudes, and the values of a signal with the basis `rows` at points.

    Each point sends only what those before it, in the order of the grid, do not predict. So the
    points cost no more than the choice of their set.
    """
    (count, size), (pixels, modes) = points.shape, rows.shape
    gains = kernel.gains[first:]
    values, atoms = np.zeros((count, size)), np.zeros((count, size, modes))
    for index, own in enumerate(points):
        own = np.sort(own[own >= 0])
        orthonormal, triangle = np.linalg.qr(rows[own].T)
        news = (amplitudes[index, first:] * gains) @ orthonormal
        if outside is not None:
            news += np.linalg.solve(triangle.T, outside[index, own])
        values[index, : len(own)], atoms[index, : len(own)] = news, orthonormal.T / gains
    lengths = np.linalg.norm(atoms, axis=2)
    atoms /= np.where(lengths, lengths, 1)[..., None]

    def decode(sent: Array) -> Array:
        local = np.matmul(sent[:, None, first:], atoms)[:, 0]
        return np.asarray(np.hstack([sent[:, :first], local]) @ kernel.basis.T)

    # The points share most of the output's power, which is V for each mode.
    spreads = lengths * math.sqrt(pixels * modes / size)
    places = max(np.count_nonzero(np.einsum("xn,xn->x", rows, rows) > 1e-20), size)
    return Code(
        np.hstack([amplitudes[:, :first], values * lengths]),
        np.hstack([np.tile(kernel.spreads[:first], (count, 1)), spreads]),
        decode,
        math.log2(math.comb(places, size)),
    )


def hybrid_points(
    kernel: Whitening, amplitudes: Array, first: int, count: int, criterion: Criterion = "worst"
) -> Array:
    """Return the serial algorithm's points for the modes that follow the first few."""
    rows = np.ascontiguousarray(kernel.basis[:, first:])
    return pursue(rows, (amplitudes * kernel.gains)[:, first:], count, criterion=criterion).points


def hybrid_codes(
    kernel: Whitening,
    images: Array,
    counts: Sequence[int],
    first: int,
    criterion: Criterion = "worst",
) -> Iterator[Code]:
    """The first global coefficients, and the output at points for the rest of each count."""
    amplitudes = images @ kernel.basis
    points = hybrid_points(kernel, amplitudes, first, max(max(counts) - first, 0), criterion)
    for count in counts:
        if count <= first:
            yield global_code(kernel, images, count)
        else:
            rows = kernel.basis[:, first:]
            yield _point_code(kernel, amplitudes, first, rows, points[:, : count - first])


def direct_codes(kernel: Whitening, images: Array, counts: Sequence[int]) -> Iterator[Code]:
    """The serial algorithm on the pixels themselves, with R in the place of P (appendix C)."""
    amplitudes, rows = images @ kernel.basis, kernel.basis / kernel.gains
    outside = images - amplitudes @ kernel.basis.T
    points = pursue(rows, amplitudes * kernel.gains, max(counts), signals=images).points
    for count in counts:
        yield _point_code(kernel, amplitudes, 0, rows, points[:, :count], outside)


def _centres(shape: Shape, cells: Sequence[int]) -> list[Array]:
    pairs = zip(shape, cells, strict=True)
    return [((np.arange(count) + 0.5) * side / count).astype(int) for side, count in pairs]


def uniform_grid(valid: Array, count: int) -> list[Array]:
    """Return the places along each axis of the fullest even grid with at most `count` points."""
    shape, choices = np.array(valid.shape), set()
    for spacing in np.geomspace(1, shape.max(), 400):
        choices |= set(product(*({max(math.floor(n), 1), math.ceil(n)} for n in shape / spacing)))

    def merit(cells: tuple[int, ...]) -> tuple[int, float]:
        found = np.count_nonzero(valid[np.ix_(*_centres(valid.shape, cells))])
        return int(found) if found <= count else -1, -float(np.ptp(np.log(shape / cells)))

    return _centres(valid.shape, max(sorted(choices), key=merit))


def _interpolated(samples: Array, places: list[Array], shape: Shape) -> Array:
    """Interpolate (images, *grid) linearly along each axis. Beyond the ends it is constant."""

    def along(values: Array, axis: int) -> Array:
        where = np.interp(np.arange(shape[axis]), places[axis], np.arange(len(places[axis])))
        low = where.astype(int)
        share = (where - low).reshape(-1, *[1] * (len(shape) - axis - 1))
        before, after = (values.take(at, axis + 1, mode="clip") for at in (low, low + 1))
        return np.asarray(before + (after - before) * share)

    return reduce(along, range(len(shape)), samples).reshape(len(samples), -1)


def grid_code(kernel: Whitening, images: Array, valid: Array, places: list[Array]) -> Code:
    """The first global coefficient, and what it leaves at the points of a grid."""
    mean = global_code(kernel, images, 1)
    rest = images - mean.decode(mean.values)
    used = valid[np.ix_(*places)]
    sampled = np.ravel_multi_index(np.ix_(*places), valid.shape)[used]
    count = len(sampled)
    # Each sample stands for so many pixels.
    weight = math.sqrt(np.count_nonzero(valid) / max(count, 1))
    support = _interpolated(used[None].astype(float), places, valid.shape)

    def decode(sent: Array) -> Array:
        samples = np.zeros((len(sent), *used.shape))
        samples[:, used] = sent[:, 1:] / weight
        filled = _interpolated(samples, places, valid.shape) / np.where(support, support, 1)
        return np.asarray(mean.decode(sent[:, :1]) + filled * valid.ravel())

    spread = np.linalg.norm(kernel.spreads[1:]) / math.sqrt(max(count, 1))
    return Code(
        np.hstack([mean.values, rest[:, sampled] * weight]),
        np.append(mean.spreads, np.full(count, spread)),
        decode,
    )


def frontier(bits: Array, errors: Array, budgets: Array) -> Array:
    """Return the least error at each budget, if images may mix two settings of a code."""
    hull: list[tuple[float, float]] = []
    for x, y in sorted(zip(bits.ravel().tolist(), errors.ravel().tolist(), strict=True)):
        if hull and y >= hull[-1][1]:
            continue
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    return np.asarray(np.interp(budgets, *np.transpose(hull)))
