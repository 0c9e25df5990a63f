"""Shows stimuli to a Brian2 network. Exported scripts hold a copy, so it must not use neurosim."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import brian2
import numpy as np
from brian2.devices.device import auto_target

# The moments of a step. Brian2's scheduler runs STEP, and `Phase.run` calls the others.
SHOW, STEP, AFTER, OBSERVE, LEARN_STEP, LEARN_STIMULUS, RESET = (1 << bit for bit in range(7))
# Compiling a piece of Cython pays from about this many updates of a synapse.
WORTH_COMPILING = 2e8


def _function(name: str, apply: Callable[..., Any], arguments: str, cython: str) -> Any:
    names = arguments.split()
    function = brian2.Function(
        apply, arg_units=[1] * len(names), return_unit=1, return_type="float"
    )
    function.implementations.add_numpy_implementation(apply, discard_units=False)
    header = f"cdef double {name}({', '.join(f'double {x}' for x in names)}):"
    function.implementations.add_implementation(
        "cython", f"{header}\n    return {cython}\n", name=name
    )
    return function


FUNCTIONS = {
    "power": _function("power", lambda a, b: np.float_power(a, b), "a b", "pow(a, b)"),
    "where": _function("where", lambda c, a, b: np.where(c, a, b), "c a b", "a if c != 0 else b"),
    "maximum": _function(
        "maximum", lambda a, b: np.maximum(a, b), "a b", "a if a > b or a != a else b"
    ),
    "minimum": _function(
        "minimum", lambda a, b: np.minimum(a, b), "a b", "a if a < b or a != a else b"
    ),
}


def values(group: Any, name: str) -> Any:
    """Return a variable's own array. That of all-to-all synapses is (pre, post), flattened."""
    return group.variables[name].get_value()


def reduced(function: str, x: Any, pools: int = 1, k: int = 1) -> Any:
    """Return the sum, mean, max, min or k winners of each pool, with one value for each unit."""
    x = x.reshape(pools, -1)
    if function != "winners":
        return np.repeat(getattr(np, function)(x, axis=1), x.shape[1])
    winners = np.zeros_like(x)
    best = x.argmax(axis=1)[:, None] if k == 1 else np.argsort(-x, axis=1, kind="stable")[:, :k]
    np.put_along_axis(winners, best, 1, axis=1)
    return np.where(np.isnan(x).any(axis=1, keepdims=True), np.nan, winners).ravel()


def by_target(function: str, terms: Any, synapses: Any) -> Any:
    """Return the sum, mean, max or min over each unit's synapses, where they are sparse."""
    targets, units = values(synapses, "_synaptic_post"), len(synapses.target)
    if function in ("sum", "mean"):
        counts = np.bincount(targets, minlength=units).clip(1) if function == "mean" else 1
        return np.bincount(targets, terms, units) / counts
    result = np.full(units, -np.inf if function == "max" else np.inf)
    getattr(np, f"{function}imum").at(result, targets, terms)
    return result


def passed_through(line: Any, new: Any, age: int) -> Any:
    """Put a layer's values into a delay line, and return the oldest that it had."""
    slots = line.reshape(-1, len(new))
    oldest = slots[age % len(slots)].copy()
    slots[age % len(slots)] = new
    return oldest


def convolution(kernel: Any, grid: tuple[int, ...]) -> Callable[[Any], Any]:
    """Return a circular convolution by a (post channels, pre channels, *padded grid) kernel."""
    sizes, axes = kernel.shape[2:], range(-len(grid), 0)
    spectrum = np.fft.rfftn(kernel, sizes, axes)

    def apply(x: Any) -> Any:
        waves = (spectrum * np.fft.rfftn(x.reshape(-1, *grid), sizes, axes)).sum(axis=1)
        result: Any = np.fft.irfftn(waves, sizes, axes)
        return result[(..., *map(slice, grid))].ravel()

    return apply


class Phase:
    """One Brian2 network, built once, and the work that it does at each moment."""

    def __init__(self, dt: float, dtype: str, steps: int, parameters: Mapping[str, float]) -> None:
        self.dt, self.steps = dt, steps
        self.network = brian2.Network(name="phase")
        namespace = FUNCTIONS | {k: np.float64(x) for k, x in parameters.items()}
        self.clock = brian2.Clock(dt * brian2.ms, name="phase_clock")
        self.automatic = brian2.prefs.codegen.target == "auto"
        self.common: dict[str, Any] = {
            "clock": self.clock,
            "namespace": namespace,
            "dtype": np.dtype(dtype),
            "method": "euler",
            "codeobj_class": brian2.NumpyCodeObject if self.automatic else None,
        }
        self.work: list[tuple[int, Any]] = []
        # The present stimulus, the steps that it has had, and the index of its present step.
        self.stimulus = self.taken = self.step = 0
        # The steps since the last reset, and those of the whole phase.
        self.age = self.total = 0

    def group(self, name: str, size: int, model: str) -> Any:
        self.network.add(group := brian2.NeuronGroup(size, model, name=name, **self.common))
        return group

    def synapses(
        self, name: str, source: Any, target: Any, weights: Any, model: str, pairs: Any = None
    ) -> Any:
        """Connect all to all by (post, pre) weights; by a vector, one to one or in `pairs`."""
        self.network.add(
            synapses := brian2.Synapses(source, target, model, name=name, **self.common)
        )
        if pairs is None:
            pairs = np.indices(weights.T.shape, np.int32).reshape(weights.ndim, -1)[[0, -1]]
        synapses.connect(
            **({"i": pairs[0], "j": pairs[1]} if weights.size else {"condition": False})
        )
        values(synapses, "w")[:] = weights.T.ravel()
        return synapses

    def at(self, moments: int, work: Any) -> None:
        """Add a Brian2 code runner, or a function, after all that was added before it."""
        if not isinstance(work, brian2.BrianObject):
            work = brian2.NetworkOperation(work, clock=self.clock, name=f"step__{len(self.work)}")
            self.network.add(work)
        work.when, work.order = "groups", len(self.work)
        self.work.append((moments, work))

    def code(self, moments: int, group: Any, code: str) -> None:
        name = f"step__{len(self.work)}"
        self.at(moments, group.run_regularly(code, clock=self.clock, name=name))

    def set(self, moments: int, group: Any, name: str, get: Callable[[], Any]) -> None:
        """Set a variable from Python. A maximum or a choice of winners is too slow in synapses."""
        target = values(group, name)
        self.at(moments, lambda: np.copyto(target, get()))

    def _prepare(self, showings: int) -> None:
        for moments, work in self.work:
            times = showings * (self.steps if moments & (STEP | AFTER | LEARN_STEP) else 1)
            synapses = getattr(work, "group", None)
            heavy = (
                isinstance(synapses, brian2.Synapses) and len(synapses) * times > WORTH_COMPILING
            )
            # In Brian2's Cython a division by zero is an exception, not an infinity.
            if heavy and self.automatic and "/" not in work.abstract_code:
                work.codeobj_class = auto_target()
            if not moments & STEP:
                work.before_run({})
                work.active = False

    def run(
        self,
        order: Sequence[int],
        resets: Sequence[bool],
        record: Mapping[Any, tuple[Any, int, Any, bool]],
        clocks: Any,
        until: Callable[[], Any] = lambda: False,
        after_step: Callable[[bool], None] = lambda last: None,
        empty: Callable[..., Any] = np.empty,
    ) -> tuple[dict[Any, Any], Any, Any, Any]:
        """Show stimuli in an order. After a reset, each has already had its `clocks` of steps.

        `record` gives each array to keep, its period in steps, its entries, and whether the steps
        count through the whole phase. Return (stimuli, times, entries) recordings and, for each
        stimulus, its steps, whether it stopped, and its last clock.
        """
        count, place, kept = len(clocks), 0, {}
        for key, (array, period, entries, overall) in record.items():
            rows, steps = (1, self.steps * len(order)) if overall else (count, self.steps)
            shape = rows, steps // period if period else 1, array.ravel()[entries].size
            kept[key] = empty(shape, array.dtype)
        own = {key: period for key, (_, period, _, overall) in record.items() if not overall}
        steps_taken, stopped, ages = (np.zeros(count, kind) for kind in (int, bool, int))
        rounds = [RESET << r for r in range((max(m for m, _ in self.work) // RESET).bit_length())]

        def do(moment: int) -> None:
            for moments, work in self.work:
                if moments & moment:
                    work.run()

        def present(key: Any) -> Any:
            return record[key][0].ravel()[record[key][2]]

        def begin() -> None:
            self.step = self.taken
            if self.taken == 0:
                self.stimulus = order[place]
                do(SHOW)
                if resets[place]:
                    self.age = int(clocks[self.stimulus])
                    for moment in rounds:
                        do(moment)

        def end() -> None:
            nonlocal place
            self.taken, self.age, self.total = self.taken + 1, self.age + 1, self.total + 1
            do(AFTER)
            met = bool(until())
            last = met or self.taken == self.steps
            due = [key for key, n in own.items() if (self.taken % n == 0 if n else last)]
            if due or last:
                do(OBSERVE)
            for key in due:
                time = self.taken // own[key] - 1 if own[key] else 0
                kept[key][self.stimulus, time] = present(key)
            do(LEARN_STEP | LEARN_STIMULUS if last else LEARN_STEP)
            after_step(last)
            for key, (_, period, _, overall) in record.items():
                if overall and self.total % period == 0:
                    kept[key][0, self.total // period - 1] = present(key)
            if last:
                for key, period in own.items():
                    # A time course holds its last value once its stimulus has stopped.
                    kept[key][self.stimulus, self.taken // period if period else 1 :] = present(key)
                steps_taken[self.stimulus], stopped[self.stimulus] = self.taken, met
                ages[self.stimulus] = self.age
                self.taken, place = 0, place + 1
                if place == len(order):
                    self.network.stop()

        for name, function in (("start", begin), ("end", end)):
            self.network.add(
                brian2.NetworkOperation(function, clock=self.clock, when=name, name=name)
            )
        # Its optimiser reorders sums, and can turn 1 / (x - x) into an exception.
        optimising = brian2.prefs.codegen.loop_invariant_optimisations
        brian2.prefs.codegen.loop_invariant_optimisations = False
        try:
            self._prepare(len(order))
            with np.errstate(all="ignore"):
                self.network.run((len(order) * self.steps + 1) * self.clock.dt, namespace={})
        finally:
            brian2.prefs.codegen.loop_invariant_optimisations = optimising
        if place < len(order):
            # Brian2 turns Ctrl-C into a stop.
            raise KeyboardInterrupt
        return kept, steps_taken, stopped, ages

    def steady(self, states: Sequence[Any], tolerance: float, steps: int) -> Callable[[], bool]:
        """Return a test that for some steps no state has changed by a tolerance for each ms."""
        before, quiet = [state.copy() for state in states], 0

        def keep() -> None:
            for old, new in zip(before, states, strict=True):
                old[:] = new

        self.at(STEP, keep)
        self.work[-1][1].order = -1

        def test() -> bool:
            nonlocal quiet
            rounding = 32 * np.finfo(self.common["dtype"]).eps
            still = all(
                np.all(np.abs(new - old) / self.dt < tolerance + rounding * np.abs(old))
                for old, new in zip(before, states, strict=True)
            )
            quiet = still * (1 + quiet * (self.step > 0))
            return quiet == steps

        return test
