"""Fixed points and their stability, by Newton's method on the circuit's own equations."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from neurosim import Array, Flow, InputError, Readout, Recordings, SettingError
from neurosim_plugins.basics.readouts import Where, picked

MAX_STATES, MAX_STIMULI = 2000, 1000
# A mode that grows or decays by less than this for each ms is neutral, as along a ring attractor.
NEUTRAL = 1e-7


def newton(flow: Flow, starts: Array) -> Array:
    """Return the roots that damped Newton steps reach from some starts."""
    points, roots = starts, []
    shares = 0.5 ** np.arange(12)[:, None, None]
    with np.errstate(all="ignore"):
        for _ in range(60):
            changes, slopes = flow.change(points), flow.jacobian(points)
            usable = np.isfinite(slopes).all(axis=(1, 2)) & np.isfinite(changes).all(axis=1)
            points, changes, slopes = points[usable], changes[usable], slopes[usable]
            # A slight shift, so that a line of fixed points leaves the matrix invertible.
            scale = np.abs(slopes).max(axis=(1, 2), keepdims=True, initial=1e-30)
            shifted = slopes - 1e-9 * np.pi * scale * np.eye(flow.size)
            steps = np.linalg.solve(shifted, -changes[..., None])[..., 0]
            sizes = np.abs(points).max(axis=1, initial=1)
            done = np.abs(changes).max(axis=1, initial=0) <= 1e-12 * scale.ravel() * sizes
            roots.append(points[done & (sizes < 1e9)])
            trials = (points + shares * steps)[:, ~done]
            if not trials.size:
                break
            misses = np.linalg.norm(flow.change(trials.reshape(-1, flow.size)), axis=1)
            better = misses.reshape(len(shares), -1) < np.linalg.norm(changes[~done], axis=1)
            moving = np.flatnonzero(better.any(axis=0))
            if not len(points := trials[better.argmax(axis=0)[moving], moving]):
                break
    return np.concatenate(roots)


def fixed_points(flow: Flow, starts: Array) -> Array:
    """Return each distinct root once, in order."""
    batch = max(2_000_000 // flow.size**2, 1)
    roots = [x for i in range(0, len(starts), batch) for x in newton(flow, starts[i : i + batch])]
    distinct: list[Array] = []
    for root in roots:
        if not any(
            np.abs(root - other).max() < 1e-5 * np.abs(root).max(initial=1) for other in distinct
        ):
            distinct.append(root)
    distinct.sort(key=lambda root: tuple(root.round(6)))
    return np.reshape(distinct, (len(distinct), flow.size))


class OfDynamics(Readout):
    phase: str | None = None
    """Whose equations, at the end of each stimulus and without noise. By default, the last."""
    where: Where = Field(default_factory=dict)
    """Only the stimuli with these labels."""

    def flows(self, recordings: Recordings, states: tuple[str, ...] = ()) -> dict[int, Flow]:
        """Return the flow under each chosen stimulus."""
        phase = self.phase or recordings.phases[-1]
        labels = recordings.stimuli(f"{phase}/").labels
        chosen = np.flatnonzero(picked(labels, self.where, len(recordings.stimuli(f"{phase}/"))))
        if len(chosen) > MAX_STIMULI:
            raise SettingError("where", f'pick at most {MAX_STIMULI} stimuli with "where".')
        flows = {int(index): recordings.flow(phase, int(index), states) for index in chosen}
        if not 0 < (size := flows[int(chosen[0])].size) <= MAX_STATES:
            raise InputError(
                f"this needs 1 to {MAX_STATES:,} states, with one for each step of a delay, but "
                f"there are {size:,}."
            )
        return flows


class FixedPoints(OfDynamics):
    """The circuit's fixed points under each stimulus, and whether each is stable.

    Newton's method starts from many places, and may miss a point that none of them leads to.
    """

    numbers = {"count": "fixed points", "stable_count": "stable fixed points"}
    arrays = {
        "states": "state at the fixed point",
        "stable": "whether no mode grows",
        "growth": "growth of the fastest mode (1/ms)",
        "frequency": "frequency of the fastest mode (Hz)",
    }

    between: tuple[float, float] | None = None
    """The range of the starts. By default they have all sizes from 0.1 to 100."""
    starts: PositiveInt | None = None
    """How many. By default 64, or 8 if there are over 100 states."""

    def check(self, recordings: Recordings) -> None:
        self.flows(recordings)

    def _starts(self, size: int, rng: np.random.Generator) -> Array:
        count = self.starts or (64 if size <= 100 else 8)
        if self.between:
            return rng.uniform(*self.between, (count, size))
        starts = rng.uniform(-1, 1, (count, size)) * np.geomspace(0.1, 100, count)[:, None]
        starts[0], starts[1::2] = 0, np.abs(starts[1::2])
        return starts

    def measure(self, recordings: Recordings) -> dict[str, Any]:
        from xarray import DataArray

        flows = self.flows(recordings)
        first = next(iter(flows.values()))
        starts = self._starts(first.size, recordings.random("fixed points"))
        found = [fixed_points(flow, starts) for flow in flows.values()]
        states = np.full((len(found), max(1, *map(len, found)), len(first.names)), np.nan)
        leading = np.full(states.shape[:2], np.nan * (1 + 1j))
        for row, (flow, points) in enumerate(zip(flows.values(), found, strict=True)):
            states[row, : len(points)] = points[:, list(first.names)]
            leading[row, : len(points)] = [flow.exponents(point)[0] for point in points]
        stimuli = recordings.stimuli(f"{self.phase or recordings.phases[-1]}/")
        labels = recordings.labelled(stimuli, np.array(list(flows)), ("point", "state"))
        stable = np.where(np.isnan(leading), np.nan, leading.real < NEUTRAL)
        each = {
            "stable": stable,
            "growth": leading.real,
            "frequency": 500 / np.pi * abs(leading.imag),
        }
        names = {"state": list(first.names.values())}
        return {
            "count": np.mean([len(points) for points in found]),
            "stable_count": np.nansum(stable, axis=1).mean(),
            "states": DataArray(states, labels | names, ("stimulus", "point", "state")),
            **{name: DataArray(x, labels, ("stimulus", "point")) for name, x in each.items()},
        }
