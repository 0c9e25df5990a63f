"""Weights that depend on where two units lie: on a line, a ring, a sheet or a torus."""

from __future__ import annotations

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from neurosim import (
    Array,
    Convolution,
    Dense,
    ExistingPath,
    Formula,
    InputError,
    Operator,
    SettingError,
    Several,
    Shape,
    Sparse,
    Weights,
    describe_shape,
    read_array,
    reserve,
)
from neurosim_plugins.wiring.random import BYTES_FOR_A_SYNAPSE, evaluated

_OFFSETS = ("dx", "dy", "dz")


def _each_axis(setting: str, values: tuple[float, ...], axes: int) -> Array:
    if len(values) not in (1, axes):
        raise SettingError(setting, f'"{setting}" needs one value, or one for each of {axes} axes.')
    return np.broadcast_to(values, axes)


def _named(offsets: list[Array]) -> dict[str, Array]:
    """Name the offsets along each axis, from the last, and their length."""
    length = np.sqrt(sum(offset**2 for offset in offsets))
    return dict(zip(_OFFSETS, offsets[::-1], strict=False)) | {"d": length}


class _Spatial(Weights):
    value: Formula
    """Each weight, from the distance `d`, or the source's offsets `dx` (along a row) and `dy`."""
    wrap: Several[bool] = (False,)
    """Whether the ends meet, to make a ring or a torus. A list gives one for each axis."""
    extent: Several[PositiveFloat] = ()
    """The length of the layers, or of each axis. By default the source's units are 1 apart."""

    def geometry(self, grid: Shape) -> tuple[Array, Array]:
        """Return whether each axis of the source wraps, and how far apart its units are."""
        if max(self.extent, default=0) > 1e100:
            raise SettingError("extent", '"extent" is too large for its distances to be computed.')
        lengths = _each_axis("extent", self.extent, len(grid)) if self.extent else np.array(grid)
        return _each_axis("wrap", self.wrap, len(grid)), lengths / grid

    def near(self, post: Shape, pre: Shape, radius: float, rng: np.random.Generator) -> Sparse:
        """Join each unit to the sources within a radius. Both layers cover the same space."""
        axes = min(len(post), len(pre), 2 if len(post) != len(pre) or len(pre) == 3 else 3)
        if axes == 1 and max(len(post), len(pre)) > 1:
            raise InputError(
                f"a layer of {describe_shape(post)} and one of {describe_shape(pre)} do not lie in "
                "one space. Give both rows and columns, or neither."
            )
        wraps, spacings = self.geometry(pre[-axes:])
        widths = [min(n, 2 * radius / s + 2) for n, s in zip(pre[-axes:], spacings, strict=True)]
        most = math.prod(post) * math.prod(pre[:-axes]) * math.prod(widths)
        reserve(
            2 * BYTES_FOR_A_SYNAPSE * most,
            f"up to {most:,.0f} synapses",
            'Give a smaller "radius".',
        )
        # Each axis gives its own pairs of a target and a source, and the grids' are their products.
        pairs = [np.indices((math.prod(post[:-axes]), math.prod(pre[:-axes]))).reshape(2, -1)]
        offsets, sizes = [np.zeros(pairs[0].shape[1])], [(0, 0)]
        for m, n, wrap, spacing, width in zip(
            post[-axes:], pre[-axes:], wraps, spacings, widths, strict=True
        ):
            centres = (np.arange(m)[:, None] + 0.5) * n / m - 0.5
            first = np.ceil(centres - min(radius / spacing + 1e-9, n / 2 if wrap else n))
            sources = (first if wrap else first.clip(0)) + np.arange(int(width))
            inside = np.broadcast_to(wrap | (sources < n), sources.shape)
            pairs.append(np.stack([np.nonzero(inside)[0], sources[inside].astype(int) % n]))
            offsets.append((sources - centres)[inside] * spacing)
            sizes.append((m, n))
        picks = np.indices([len(offset) for offset in offsets], sparse=True)
        squares = sum(offset[pick] ** 2 for offset, pick in zip(offsets, picks, strict=True))
        kept = np.nonzero(np.sqrt(squares) <= radius * (1 + 1e-9))
        ends = np.zeros((2, len(kept[0])), np.int64)
        for pair, pick, size in zip(pairs, kept, sizes, strict=True):
            ends = ends * np.array(size)[:, None] + pair[:, pick]
        order = np.lexsort(ends[::-1])
        names = _named(
            [offset[pick[order]] for offset, pick in zip(offsets, kept, strict=True)][1:]
        )
        starts = np.searchsorted(ends[0, order], np.arange(math.prod(post) + 1))
        values = evaluated(self.value, len(order), rng, **names)
        return Sparse(values, ends[1, order], starts, math.prod(pre))


class Distance(_Spatial):
    """Weights as a function of distance. Between layers of one shape, they are a convolution."""

    radius: NonNegativeFloat | None = None
    """Beyond this distance the weights are zero."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Operator:
        radius = math.inf if self.radius is None else self.radius
        if post != pre or len(pre) > 2 or self.value.is_random:
            weights = self.near(post, pre, radius, rng)
            return Dense(weights.matrix()) if self.radius is None else weights
        wraps, spacings = self.geometry(pre)
        reaches = [
            int(min(n // 2 if wrap else n - 1, radius / spacing + 1e-9))
            for n, wrap, spacing in zip(pre, wraps, spacings, strict=True)
        ]
        places = np.meshgrid(*(np.arange(-reach, reach + 1) for reach in reaches), indexing="ij")
        names = _named([place.ravel() * x for place, x in zip(places, spacings, strict=True)])
        kept = names["d"] <= radius * (1 + 1e-9)
        for place, n, wrap in zip(places, pre, wraps, strict=True):
            # On a ring of even length, the opposite unit is reached both ways round.
            kept &= ~wrap | (2 * place.ravel() != n)
        kernel = np.zeros(len(kept))
        kernel[kept] = evaluated(
            self.value, kept.sum(), rng, **{k: x[kept] for k, x in names.items()}
        )
        return Convolution(kernel.reshape(1, 1, *places[0].shape), pre, tuple(wraps.tolist()))


class Local(_Spatial):
    """Receptive fields: each unit has synapses of its own, which can learn, from sources nearby.

    The layers may differ in size. An axis before their rows and columns holds channels, and each
    unit reads them all.
    """

    radius: NonNegativeFloat
    """How far a field reaches from the unit's own place."""
    value: Formula = Formula.model_construct(text="1")
    """Each weight: a number, a draw such as uniform(0, 1), or a function of `d`, `dx` and `dy`."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Sparse:
        weights = self.near(post, pre, self.radius, rng)
        if not len(weights.values):
            raise SettingError("radius", f"no unit has a source within {self.radius:g} of it.")
        return weights


class ConvolutionWeights(Weights):
    """One kernel at every place. It is laid over the sources as it is written, and not flipped."""

    kind = "convolution"

    kernel: ExistingPath
    """Lists or a file: (*offsets), or (post channels, [pre channels,] *offsets). Its middle, at
    size // 2, lies on the unit's own place."""
    wrap: Several[bool] = (False,)
    """Whether the ends meet. If not, there is silence beyond. A list has one for each axis."""
    scale: float = 1
    """Multiplies every weight."""

    def build(self, post: Shape, pre: Shape, rng: np.random.Generator) -> Convolution:
        kernel = self.scale * read_array(self.kernel)
        if len(pre) == len(post) == 1 and sum(n > 1 for n in kernel.shape) <= 1:
            kernel = kernel.ravel()
        # The kernel has one more axis for each layer that has channels.
        axes = len(post) + len(pre) - kernel.ndim
        channels = post[: len(post) - axes] + pre[: len(pre) - axes]
        fits = 0 < axes <= min(len(post), len(pre)) and post[-axes:] == pre[-axes:]
        if not fits or kernel.shape[:-axes] != channels:
            raise SettingError(
                "kernel",
                f"a kernel of {describe_shape(kernel.shape)} cannot lead from "
                f"{describe_shape(pre)} to {describe_shape(post)}. The layers must end in the same "
                "grid. The kernel needs an axis for each one's channels, if any, then the grid's.",
            )
        kernel = kernel.reshape(
            math.prod(post[:-axes]), math.prod(pre[:-axes]), *kernel.shape[-axes:]
        )
        kernel = np.pad(kernel, [(0, 0), (0, 0), *((0, 1 - n % 2) for n in kernel.shape[2:])])
        return Convolution(kernel, pre[-axes:], tuple(_each_axis("wrap", self.wrap, axes).tolist()))
