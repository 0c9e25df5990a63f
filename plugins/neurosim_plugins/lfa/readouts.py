"""Measures of LFA's points: the serial algorithm's, random ones, and a network's."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from neurosim import (
    Array,
    ConnectionName,
    LowRank,
    Readout,
    Recordings,
    ResultName,
    SettingError,
    Shape,
    describe_shape,
    per_stimulus,
    shared,
    unit_dimensions,
)
from neurosim_plugins.lfa.serial import Criterion, Picks, pick_points, predict, prediction_errors

if TYPE_CHECKING:
    from xarray import DataArray

# Two points are near if they are neighbours, diagonals included.
NEAR_PIXELS = 1.5
_ORDER = "rank of each serial point, from 1; 0 where there is none"
ERROR = "error ‖O − Ô‖² / ‖O‖²"


def _is_projector(weights: LowRank) -> bool:
    identity = np.eye(weights.left.shape[1])
    return np.array_equal(weights.left, weights.right) and np.allclose(
        weights.left.T @ weights.left, identity, atol=1e-6
    )


def final_values(
    recordings: Recordings, name: str, setting: str, units: int
) -> tuple[Array, Shape]:
    """Return a recording's last values as (stimuli, units), and the shape of its layer."""
    values = recordings.final(name).values
    if math.prod(values.shape[1:]) != units:
        found = describe_shape(values.shape[1:])
        raise SettingError(setting, f'"{name}" has {found} units, but the kernel is for {units}.')
    return values.reshape(len(values), -1).astype(float, copy=False), values.shape[1:]


class _OfOutputs(Readout):
    output: ResultName
    """The recording of the output O."""
    gram: ConnectionName
    """The connection that holds P."""

    def problem(self, recordings: Recordings) -> tuple[Array, Array, Shape]:
        """Return Q, the outputs as (stimuli, pixels), and the shape of the grid."""
        weights = recordings.weights(self.gram)
        if not (isinstance(weights, LowRank) and shared(_is_projector, weights)):
            raise SettingError(
                "gram", f'"{self.gram}" is not P. Give it the rule lfa, with power: 0.'
            )
        return weights.left, *final_values(recordings, self.output, "output", len(weights.left))


def _order(picks: Picks, keep: Array, like: DataArray, shape: Shape) -> DataArray:
    order = np.zeros((len(keep), math.prod(shape)), np.int32)
    stimuli, ranks = np.nonzero(keep)
    order[stimuli, picks.points[keep]] = ranks + 1
    return per_stimulus(like, order.reshape(-1, *shape), *unit_dimensions(shape))


def _curve(picks: Picks, like: DataArray) -> DataArray:
    return per_stimulus(like, picks.errors, "points", points=np.arange(picks.errors.shape[1]))


def _check_points(points: int, basis: Array) -> None:
    if points > basis.shape[1]:
        raise SettingError("points", f"{points} points are more than the {basis.shape[1]} modes.")


class Serial(_OfOutputs):
    """The serial algorithm of LFA: add the point where the output is worst predicted."""

    numbers = {"error": "error of the serial algorithm", "count": "points that it picks"}
    arrays = {
        "order": _ORDER,
        "errors": ERROR,
        "code": "the output at the points, and 0 elsewhere",
        "predicted": "the output that the points predict, Ô",
    }

    points: PositiveInt
    """The most points to pick."""
    error: NonNegativeFloat = 0
    """Stop sooner, once the error is at most this."""
    criterion: Criterion = "worst"
    """Add the point that is `worst` predicted, or the one that leaves the lowest `total` error."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        basis, outputs, shape = self.problem(recordings)
        _check_points(self.points, basis)
        picks = pick_points(basis, outputs @ basis, self.points, self.error, self.criterion)
        like, pairs = recordings[self.output], zip(outputs, picks.points, strict=True)
        order = _order(picks, picks.points >= 0, like, shape)
        predicted = np.array([predict(basis, o, own[own >= 0]) for o, own in pairs]) @ basis.T
        return {
            "error": picks.errors[:, -1].mean(),
            "count": (picks.points >= 0).sum(axis=1).mean(),
            "order": order,
            "code": order.copy(data=outputs.reshape(order.shape) * (order.values > 0)),
            "predicted": order.copy(data=predicted.reshape(order.shape)),
            "errors": _curve(picks, like),
        }


class RandomPoints(_OfOutputs):
    """The error of points drawn at random, and the overlap that chance gives."""

    numbers = {
        "error": "error of random points",
        "overlap": "overlap that chance gives",
    }
    arrays = {"errors": ERROR}

    points: PositiveInt
    """How many points to draw."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        basis, outputs, _ = self.problem(recordings)
        pixels, modes = basis.shape
        _check_points(self.points, basis)
        rng = recordings.random("random points")
        drawn = np.array([rng.choice(pixels, modes, replace=False) for _ in outputs])
        counts = np.unique([self.points, *np.linspace(0, modes, 6).round().astype(int)])
        errors = np.array([prediction_errors(basis, outputs, list(drawn[:, :n])) for n in counts]).T
        return {
            "error": errors[:, counts == self.points].mean(),
            "overlap": self.points / pixels,
            "errors": per_stimulus(recordings[self.output], errors, "points", points=counts),
        }


def _near(points: Array, shape: Shape) -> Array:
    """Return, for each pixel, whether it is one of some points or near one."""
    offsets = np.indices([3] * len(shape)).reshape(len(shape), 1, -1) - 1
    offsets = offsets[..., (offsets[:, 0] ** 2).sum(axis=0) <= NEAR_PIXELS**2]
    places = np.array(np.unravel_index(points, shape))[..., None] + offsets
    near = np.zeros(math.prod(shape), bool)
    near[np.ravel_multi_index(tuple(places), shape, mode="clip")] = True
    return near


class VersusSerial(_OfOutputs):
    """Compares a network's active units with as many of the serial algorithm's points."""

    numbers = {
        "error": "error of its points",
        "serial_error": "error of as many serial points",
        "overlap": "share that are serial points",
        "near_overlap": f"share within {NEAR_PIXELS} pixels of one",
        "active": "active units",
    }
    arrays = {
        "errors": ERROR,
        "counts": "active units",
        "chance": "overlap that chance gives",
        "near_chance": f"overlap within {NEAR_PIXELS} pixels that chance gives",
        "serial_order": _ORDER,
        "serial_errors": ERROR,
    }

    of: ResultName
    """The recording of the network. A unit is active where its size is above `above`."""
    above: NonNegativeFloat = 0
    """For a sigmoid's rate, half its maximum."""

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        basis, outputs, shape = self.problem(recordings)
        rates, _ = final_values(recordings, self.of, "of", len(basis))
        if self.of.partition("/")[0] != self.output.partition("/")[0] and not np.array_equal(
            recordings.stimuli(self.of).images, recordings.stimuli(self.output).images
        ):
            raise SettingError("of", f'"{self.of}" and "{self.output}" are of different stimuli.')
        active = [np.flatnonzero(np.abs(rate) > self.above) for rate in rates]
        counts = np.array([len(points) for points in active])
        serial = shared(pick_points, basis, outputs @ basis, basis.shape[1])
        picked = [
            row[:count][row[:count] >= 0] for row, count in zip(serial.points, counts, strict=True)
        ]
        pairs = list(zip(active, picked, strict=True))
        overlaps = np.array([np.isin(own, picks).sum() / max(len(own), 1) for own, picks in pairs])
        near = np.array([_near(picks, shape) for picks in picked])
        errors = prediction_errors(basis, outputs, active)
        like = recordings[self.of]
        return {
            "error": errors.mean(),
            "serial_error": np.mean(
                [row[len(p)] for row, p in zip(serial.errors, picked, strict=True)]
            ),
            "overlap": overlaps.mean(),
            "near_overlap": np.mean(
                [z[own].sum() / max(len(own), 1) for z, own in zip(near, active, strict=True)]
            ),
            "active": counts.mean(),
            "errors": per_stimulus(like, errors),
            "counts": per_stimulus(like, counts),
            "chance": per_stimulus(like, np.array([len(picks) for picks in picked]) / len(basis)),
            "near_chance": per_stimulus(like, near.mean(axis=1)),
            "serial_order": _order(serial, serial.points >= 0, like, shape),
            "serial_errors": _curve(serial, like),
        }
