"""One thread's share of a phase: its rows of state, and the tables that point to them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operations import Memory
from neurosim.compiler.instructions import address, integers
from neurosim.compiler.machine import routine
from neurosim.compiler.values import WHOLE
from neurosim.engines.native import driver, sending
from neurosim.engines.native.channels import Callback, Use, Weights, work_of
from neurosim.engines.native.kernel import Kernel
from neurosim.engines.native.products import aligned, padded_rows
from neurosim.engines.native.team import Team
from neurosim.engines.swings import Watch
from neurosim.engines.task import LIMIT, Divergence, Tap, Task

# Rows in progress at once, when products are batched, and the most memory for their variables.
MAX_ROWS, ROW_BYTES = 128, 128 << 20


@dataclass(frozen=True)
class Common:
    """What the workers of a phase share. They write to different stimuli."""

    task: Task
    kernel: Kernel
    weights: Mapping[str, Weights]
    # The copies that rules change.
    learned: Memory
    arrays: Mapping[str, Array]
    recordings: Mapping[Tap, Array]
    steps_taken: Array
    stopped: Array
    clocks: Array
    stimuli: Array
    resets: Array

    @property
    def callbacks(self) -> list[Callback]:
        return [weights for weights in self.weights.values() if isinstance(weights, Callback)]


class Worker:
    def __init__(self, common: Common, tracks: Array, workers: int, parts: int) -> None:
        self.common, task = common, common.task
        storage = common.kernel.storage
        extents = {name: task.circuit.extent(name) for name in storage if storage[name] == "row"}
        row_bytes = task.dtype.itemsize * sum(map(math.prod, extents.values()))
        self.rows = max(min(len(tracks), MAX_ROWS, ROW_BYTES // (row_bytes + 1)), 1)
        self.cursors = np.zeros((self.rows, driver.CURSOR_FIELDS), np.int64)
        self.arrays = dict(common.arrays)
        self.arrays |= {n: padded_rows(self.rows, x, task.dtype) for n, (x,) in extents.items()}
        self.watch = Watch(task, self.arrays)
        sends = int(np.diff(tracks).sum()) * task.steps
        use = Use(self.rows, workers, sends, self.arrays, self.cursors)
        self.channels = {name: weights.channel(use) for name, weights in common.weights.items()}
        self.constants = np.zeros(len(common.kernel.slots))
        # Arrays that only the tables point to.
        self.held: list[Array] = []
        self.plan = np.zeros(driver.PLAN_FIELDS, np.int64)
        self.team = Team(parts, self.rows) if parts > 1 else None
        self._fill_plan(tracks)
        self._advance = partial(routine(driver.advance, integers, WHOLE), address(self.plan))

    def _hold(self, values: Any) -> int:
        self.held.append(np.ascontiguousarray(values, np.int64))
        return address(self.held[-1])

    def _entry(self, index: int, kind: str, subject: Any, rank: int) -> int:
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
                return address(self.channels[name].tables)
            case _, ("noise", name):
                return task.noise[name]
            case _, "rank":
                return rank
            case _, "parts" | "board" if self.team:
                return self.team.size if subject == "parts" else address(self.team.board)
            case _, "presentations before":
                return task.presentations.before
            case _, ("piece", piece):
                return self.common.kernel.compiled(piece, task.dtype).address
            case _, ("pending", _):
                return 0
            case _, ("held", (_, name)):
                room = aligned(task.circuit.extent(name), task.dtype)
                return address(self.arrays.setdefault(f"{subject}", room))
            case _, ("heap", name):
                return self._hold(np.zeros(task.circuit.extent(name)))
            case _, ("starts" | "sources" as part, axis):
                return address(getattr(task.memory[axis.replace(":pre", ".w")], part))
            case _, (setting, name):
                return int(getattr(task.circuit.operations[name], setting))
        return address(self.cursors if subject == "cursors" else self.constants)

    def _tap(self, tap: Tap, target: Array) -> list[int]:
        source = self.arrays[tap.variable]
        stride = source.strides[0] if self.common.kernel.storage[tap.variable] == "row" else 0
        size = source.itemsize if tap.units else target[0, 0].nbytes
        offsets = np.array(tap.units or [0]) * size
        place = [address(source), stride, size, address(target), target.shape[1], tap.period]
        return [*place, self._hold(offsets), len(offsets)]

    def _fill_plan(self, tracks: Array) -> None:
        common, task, kernel = self.common, self.common.task, self.common.kernel
        own = [tap for tap in task.taps if not tap.overall]
        # Weights that a NumPy rule changes are recorded after it, outside the driver.
        overall = [tap for tap in task.taps if tap.overall and not task.schedule.updates]
        taps = [self._tap(tap, common.recordings[tap]) for tap in own + overall]
        stops_early = task.steady is not None or task.schedule.until is not None
        entry = kernel.compiled(0, task.dtype).address
        tables = [
            np.array([self._entry(i, *slot, rank) for i, slot in enumerate(kernel.slots)], np.int64)
            for rank in range(self.team.size if self.team else 1)
        ]
        if self.team:
            self.team.brief(entry, kernel.moments, tables)
            entry, tables = self.team.lead.address, [self.team.board]
        fields = {
            driver.WIDTH: 1,
            driver.PAUSES: bool(task.schedule.updates),
            driver.STEPS: task.steps,
            driver.PATIENCE: task.patience if stops_early else -1,
            driver.MOMENTS: kernel.moments,
            driver.TRACK_COUNT: len(tracks),
            driver.TAP_COUNT: len(own),
            driver.OVERALL_COUNT: len(overall),
            driver.COMMON_PERIOD: math.gcd(*(tap.period for tap in own)),
            driver.KERNEL: entry,
            driver.TABLE: self._hold(tables[0]),
            driver.CURSORS: address(self.cursors),
            driver.ROWS: self._hold(np.arange(self.rows)),
            driver.PICKED: self._hold(np.arange(self.rows)),
            driver.TRACKS: self._hold(tracks),
            driver.STIMULI: address(common.stimuli),
            driver.RESETS: address(common.resets),
            driver.TAPS: self._hold(taps),
            driver.STEPS_TAKEN: address(common.steps_taken),
            driver.STOPPED: address(common.stopped),
            driver.FIRST_CLOCKS: self._hold(task.clocks),
            driver.LAST_CLOCKS: address(common.clocks),
            driver.WATCH: self.watch.routine.address if self.watch.routine else 0,
            driver.WATCH_TABLE: address(self.watch.table),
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
    def total_steps(self) -> int:
        return int(self.plan[driver.TOTAL_STEPS])

    @property
    def progress(self) -> float:
        """The number of presentations that are done, with fractions for those under way."""
        return self.shown + int(self.cursors[:, driver.TAKEN].sum()) / self.common.task.steps

    def advance(self, row_steps: int) -> None:
        """Do about so many steps, over all rows. The GIL is released meanwhile."""
        work = partial(self._advance, max(1, row_steps // int(self.plan[driver.WIDTH])))
        if self.team:
            self.team.together(work)
        else:
            work()
        for callback in self.common.callbacks:
            if callback.failure:
                raise callback.failure
        if len(faulty := np.nonzero(self.cursors[:, [driver.FAULT, driver.LATE_FAULT]])[0]):
            raise self._divergence(int(faulty[0]))

    def choose_width(self) -> bool:
        """Batch rows if most of the work is dense products. If not, one row stays in the cache.

        Return whether the activity was sparse.
        """
        total = dense = 0
        for name, channel in self.channels.items():
            work = work_of(self.common.weights[name].operator)
            total += work * int(channel.tables[0, sending.SENT])
            dense += work * int(channel.tables[0, sending.SENT_DENSE])
            channel.tables[:, [sending.SENT, sending.SENT_DENSE]] = 0
        if total:
            self.plan[driver.WIDTH] = self.rows if 4 * dense > total else 1
        for name, channel in self.channels.items() if self.plan[driver.WIDTH] > 1 else ():
            self.common.weights[name].prepare_batches(channel)
        return total > 4 * dense

    def where(self, row: int = 0) -> tuple[int, int]:
        """Return a row's stimulus, and the steps since its last reset."""
        return int(self.cursors[row, driver.STIMULUS]), int(self.cursors[row, driver.CLOCK])

    def _divergence(self, row: int) -> Divergence:
        schedule = self.common.task.schedule
        late, *due = self.cursors[row, driver.LATE_FAULT :].tolist()
        where = due if late else self.where(row)
        suspects = {name: self.arrays[name][row] for name in schedule.states if not late}
        suspects |= {name: self.arrays[name] for names in schedule.rules.values() for name in names}
        with np.errstate(all="ignore"):
            sizes = {name: float(np.abs(values).sum()) for name, values in suspects.items()}
        # The kernel tests the sum of a layer's states, so none need be past the limit by itself.
        for name in sorted(suspects, key=lambda name: sizes[name] < LIMIT):
            if not sizes[name] < LIMIT / len(suspects):
                wrong = np.abs(suspects[name][~(np.abs(suspects[name]) < LIMIT)])
                size = float(np.fmax.reduce(wrong)) if wrong.size else sizes[name]
                return Divergence(name, size, *where)
        # An initial value was at fault, and the first step has replaced it.
        return Divergence(schedule.states[0], math.nan, *where)
