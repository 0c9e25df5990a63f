"""Földiák's two sets of lines."""

from __future__ import annotations

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from neurosim import Shape, Source, Stimuli, reserve


class RandomBars(Source):
    """Rows and columns of a square, each on by chance. The test part has each `bar` alone."""

    count: PositiveInt = 4000
    """How many patterns to train on."""
    side: int = Field(8, ge=2, le=256)
    """The side of the square. Each bar is on in one pattern out of so many."""
    seed: NonNegativeInt = 0
    """Picks the patterns."""

    def load(self, size: Shape | None) -> Stimuli:
        side, bars = self.side, np.arange(2 * self.side)
        reserve(16 * self.count * side**2, f"{self.count:,} patterns")
        on = np.random.default_rng(self.seed).random((self.count, len(bars))) < 1 / side
        on = np.concatenate([on, np.eye(len(bars), dtype=bool)])
        bar = np.concatenate([np.full(self.count, -1), bars])
        labels = {"bar": bar, "part": np.where(bar < 0, "train", "test")}
        images = on[:, :side, None] | on[:, None, side:]
        return Stimuli(images, labels, credit="The bars are generated.")


class Lines(Source):
    """One line of each `orientation` at each `position`, as four sheets of simple cells see it.

    Diagonals wrap round, so that all orientations have as many lines of the same length.
    """

    side: int = Field(8, ge=2, le=64)
    """The side of a sheet."""

    def load(self, size: Shape | None) -> Stimuli:
        rows, columns = np.indices((self.side, self.side))
        across = {0: rows, 45: rows + columns, 90: columns, 135: columns - rows}
        across = {angle: places % self.side for angle, places in across.items()}
        lines = [(angle, at) for angle, places in across.items() for at in np.unique(places)]
        images = [[(across[angle] == at) & (own == angle) for own in across] for angle, at in lines]
        labels = dict(zip(["orientation", "position"], np.transpose(lines), strict=True))
        return Stimuli(np.array(images), labels, credit="The lines are generated.")
