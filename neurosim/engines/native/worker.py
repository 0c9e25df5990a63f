"""One thread's share of a phase: its rows of state, and the tables that point to them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.engines.native import driver, sending
from neurosim.engines.native.cache import compile_kernel
from neurosim.engines.native.channels import Weights, address
from neurosim.engines.native.kernel import Kernel
from neurosim.engines.task import LIMIT, Divergence, Tap, Task

# Rows in progress at once, when BLAS is to batch them.
MAX_ROWS = 128


@dataclass(frozen=True)
class Common:
    """What the workers of a phase share. They write to different stimuli."""

    task: Task
    kernel: Kernel
    weights: Mapping[str, Weights]
    arrays: Mapping[str, Array]
    recordings: Mapping[Tap, Array]
    steps_taken: Array
    stopped: Array
    stimuli: Array
    resets: Array


class Worker:
    def __init__(self, common: Common, tracks: Array, workers: int) -> None:
        self.common, task = common, common.task
        self.rows = min(len(tracks), MAX_ROWS)
        self.cursors = np.zeros((self.rows, driver.CURSOR_FIELDS), np.int64)
        self.arrays = dict(common.arrays)
        for name, storage in common.kernel.storage.items():
            if storage == "row":
                self.arrays[name] = np.zeros((self.rows, *task.circuit.extent(name)), task.dtype)
        sends = int(np.diff(tracks).sum()) * task.steps
        self.channels = {n: w.channel(self.rows, workers, sends) for n, w in common.weights.items()}
        self.constants = np.zeros(len(common.kernel.slots))
        # Arrays that only the tables point to.
        self.held: list[Array] = []
        self.plan = np.zeros(driver.PLAN_FIELDS, np.int64)
        self._fill_plan(tracks)
        self._advance = driver.driver().ctypes
        self._plan_pointer = self.plan.ctypes.data_as(self._advance.argtypes[0])

    def _hold(self, values: Any) -> int:
        self.held.append(np.ascontiguousarray(values, np.int64))
        return address(self.held[-1])

    def _entry(self, index: int, kind: str, subject: Any) -> int:
        task = self.common.task
        match kind, subject:
            case "address", name:
                return address(self.arrays[name])
            case "size", axis:
                return task.circuit.sizes[axis]
            case "number", name:
                self.constants[index] = task.circuit.constants.get(name, task.steady)
                return 0
            case "routine", name:
                return self.common.weights[name].routine
            case "channel", name:
                return address(self.channels[name].table)
            case _, ("noise", name):
                return task.noise[name]
            case _, ("heap", name):
                return self._hold(np.zeros(task.circuit.extent(name)))
            case _, (setting, name):
                return int(getattr(task.circuit.operations[name], setting))
        return address(self.cursors if subject == "cursors" else self.constants)

    def _tap(self, tap: Tap, target: Array) -> list[int]:
        source, size = self.arrays[tap.variable], target[0, 0].nbytes
        stride = size if self.common.kernel.storage[tap.variable] == "row" else 0
        return [address(source), stride, size, address(target), target.shape[1], tap.period]

    def _fill_plan(self, tracks: Array) -> None:
        common, task, kernel = self.common, self.common.task, self.common.kernel
        taps = [self._tap(tap, target) for tap, target in common.recordings.items()]
        fields = {
            driver.FAULTY: -1,
            driver.WIDTH: 1,
            driver.PAUSES: bool(task.schedule.updates),
            driver.STEPS: task.steps,
            driver.STOPS_EARLY: task.steady is not None or task.schedule.until is not None,
            driver.MOMENTS: kernel.moments,
            driver.TRACK_COUNT: len(tracks),
            driver.TAP_COUNT: len(taps),
            driver.COMMON_PERIOD: math.gcd(*(tap.period for tap in common.recordings)),
            driver.KERNEL: compile_kernel(kernel.source).address,
            driver.TABLE: self._hold(
                [self._entry(i, *slot) for i, slot in enumerate(kernel.slots)]
            ),
            driver.CURSORS: address(self.cursors),
            driver.ROWS: self._hold(np.arange(self.rows)),
            driver.PICKED: self._hold(np.arange(self.rows)),
            driver.TRACKS: self._hold(tracks),
            driver.STIMULI: address(common.stimuli),
            driver.RESETS: address(common.resets),
            driver.TAPS: self._hold(taps),
            driver.STEPS_TAKEN: address(common.steps_taken),
            driver.STOPPED: address(common.stopped),
        }
        self.plan[list(fields)] = list(fields.values())

    @property
    def finished(self) -> bool:
        plan = self.plan
        return bool(plan[driver.LIVE] == 0 and plan[driver.NEXT_TRACK] == plan[driver.TRACK_COUNT])

    @property
    def shown(self) -> int:
        return int(self.plan[driver.SHOWN])

    @property
    def progress(self) -> float:
        """The number of presentations that are done, with fractions for those under way."""
        return self.shown + int(self.cursors[:, driver.TAKEN].sum()) / self.common.task.steps

    def advance(self, row_steps: int) -> None:
        """Do about so many steps, over all rows. The GIL is released meanwhile."""
        self._advance(self._plan_pointer, max(1, row_steps // int(self.plan[driver.WIDTH])))
        if (row := int(self.plan[driver.FAULTY])) >= 0:
            raise self._divergence(row)

    def choose_width(self) -> None:
        """Batch rows if most of the work is dense products. If not, one row stays in the cache."""
        total = dense = 0
        for name, channel in self.channels.items():
            work = self.common.weights[name].work
            total += work * int(channel.table[sending.SENT])
            dense += work * int(channel.table[sending.SENT_DENSE])
            channel.table[[sending.SENT, sending.SENT_DENSE]] = 0
        if total:
            self.plan[driver.WIDTH] = self.rows if 4 * dense > total else 1

    def where(self, row: int = 0) -> tuple[int, int]:
        """Return a row's stimulus, and the steps since its last reset."""
        return int(self.cursors[row, driver.STIMULUS]), int(self.cursors[row, driver.CLOCK])

    def _divergence(self, row: int) -> Divergence:
        schedule = self.common.task.schedule
        suspects = {name: self.arrays[name][row] for name in schedule.states}
        suspects |= {name: self.arrays[name] for names in schedule.rules.values() for name in names}
        for name, values in suspects.items():
            if (wrong := values[~(np.abs(values) < LIMIT)]).size:
                return Divergence(name, float(np.fmax.reduce(np.abs(wrong))), *self.where(row))
        # An initial value was at fault, and the first step has replaced it.
        return Divergence(schedule.states[0], math.nan, *self.where(row))
