"""Bounds and normalisations, which combine with any rule."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from neurosim import Bound, SettingError


class Clip(Bound):
    """Holds each weight within a range."""

    low: float = -1e30
    """The least weight."""
    high: float = 1e30
    """The greatest weight."""

    formula = "min(max(w, low), high)"

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low > self.high:
            raise SettingError("low", f'"low" must not be above "high", which is {self.high:g}.')
        return self


class L1(Bound):
    """Scales each unit's weights so that their sizes have a fixed sum."""

    total: PositiveFloat = 1
    """The sum."""

    formula = "w * where(sum(abs(w)) > 0, total / sum(abs(w)), 0)"


class L2(Bound):
    """Scales each unit's weights to a fixed Euclidean length."""

    length: PositiveFloat = 1
    """The length."""

    formula = "w * where(sum(w^2) > 0, length / sqrt(sum(w^2)), 0)"


class Subtractive(Bound):
    """Takes the same amount from each of a unit's weights, so that their sum stays as it was."""

    formula = "w - mean(w - old)"


class NoSelf(Bound):
    """Holds the weight from each unit to itself at zero."""

    formula = "where(own, 0, w)"
