"""Trials that are only labels, for circuits whose input is written as equations."""

from __future__ import annotations

import math

import numpy as np
from pydantic import Field, PositiveInt

from neurosim import Name, Shape, Source, Stimuli, Values, reserve


class Trials(Source):
    """Every combination of some labels' values. Equations read them as label(name)."""

    labels: dict[Name, Values] = Field(default_factory=dict, max_length=30)
    """Each label's values: a list, or a range such as {from: 0, to: 1, count: 11}."""
    repeats: PositiveInt = Field(1, lt=2**40)
    """How often each combination comes. The label `repeat` counts them."""

    def load(self, size: Shape | None) -> Stimuli:
        values = {name: np.array(given) for name, given in self.labels.items()}
        count = self.repeats * math.prod(map(len, values.values()))
        reserve(32 * (len(values) + 1) * count, f"{count:,} trials")
        if self.repeats > 1 or not values:
            values["repeat"] = np.arange(self.repeats)
        sizes = [len(own) for own in values.values()]
        picks = np.indices(sizes).reshape(len(sizes), -1)
        labels = {name: own[pick] for (name, own), pick in zip(values.items(), picks, strict=True)}
        # An input layer shows the numbers, one to a unit.
        numbers = [labels[name] for name in self.labels if labels[name].dtype.kind in "biuf"]
        images = np.transpose(numbers) if numbers else np.zeros(picks.shape[1])
        return Stimuli(images, labels, credit="The trials are generated.")
