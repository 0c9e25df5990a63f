"""Running a phase on compiled kernels, with independent stimuli spread over the cores."""

from __future__ import annotations

import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.circuit.operators import Plastic
from neurosim.engines.native import channels
from neurosim.engines.native.effort import step_work, threads_for
from neurosim.engines.native.kernel import Kernel, generate
from neurosim.engines.native.worker import Common, Worker
from neurosim.engines.task import Outcome, Task
from neurosim.engines.updates import apply_update
from neurosim.resources.threads import cores

# Multiplications between returns to Python, for Ctrl-C, progress and the choice of a path.
SLICE_WORK = 200_000_000


def _common(task: Task, kernel: Kernel, parts: int) -> Common:
    learned: dict[str, Any] = {}
    arrays = dict(task.fixed)
    for name in task.learning:
        if isinstance(value := task.memory[name], Plastic):
            learned[name] = channels.own_copy(value, task.dtype)
            arrays[name] = learned[name].values
        else:
            learned[name] = arrays[name] = np.array(value, task.dtype, order="C")
    read = {str(name) for kind, name in kernel.slots if kind == "address"}
    for name in read & task.memory.keys() - arrays.keys():
        arrays[name] = np.ascontiguousarray(task.memory[name], task.dtype)
    weights = {}
    for send in {send.route: send for send in task.sent}.values():
        if isinstance(operator := learned.get(send.weights), Plastic):
            weights[send.route] = channels.learning(operator, send.transposed, parts)
        else:
            operator, line = task.memory[send.weights], task.circuit.line_of(send.source)
            operator = operator.transposed() if send.transposed else operator
            weights[send.route] = channels.fixed(operator, line, task.dtype, parts)
    count = task.stimulus_count
    return Common(
        task,
        kernel,
        weights,
        learned,
        arrays,
        {tap: task.room_for(tap) for tap in task.taps},
        steps_taken=np.zeros(count, np.int64),
        stopped=np.zeros(count, np.int64),
        clocks=np.zeros(count, np.int64),
        stimuli=task.presentations.stimuli.astype(np.int64),
        resets=task.presentations.resets.astype(np.int64),
    )


def _tracks(task: Task) -> Array:
    """Return where each run of presentations that must stay in order starts and ends."""
    resets = task.presentations.resets
    # Where a stimulus comes twice, the later showing must be the one that is recorded.
    in_order = task.schedule.learning or len(resets) > task.stimulus_count
    starts = np.array([0]) if in_order else np.flatnonzero(resets)
    return np.stack([starts, np.append(starts[1:], len(resets))], axis=1)


def _run_with_updates(worker: Worker, task: Task, row_steps: int) -> None:
    """NumPy rules run between calls of the kernel."""
    learners = {name: task.circuit.learners[name] for name in task.schedule.updates}
    courses = [tap for tap in task.taps if tap.overall]
    stepwise = courses or any(learner.each_step for learner in learners.values())
    calls = 0
    while not worker.finished:
        shown = worker.shown
        worker.advance(1 if stepwise else row_steps)
        for learner in learners.values():
            if learner.each_step or worker.shown > shown:
                stimulus, clock = worker.where()
                weights = worker.common.learned[learner.writes[0]]
                apply_update(learner, weights, partial(_current, worker, stimulus), stimulus, clock)
        for tap in courses:
            time, rest = divmod(worker.total_steps, tap.period)
            if not rest:
                values = worker.arrays[tap.variable].ravel()
                worker.common.recordings[tap][0, time - 1] = values[list(tap.units or ()) or ...]
        if (calls := calls + 1) % 256 == 0:
            task.progress(worker.progress / len(task.presentations.stimuli))


def _current(worker: Worker, stimulus: int, name: str) -> Array:
    values = worker.arrays[name]
    if name in worker.common.task.memory and name not in worker.common.task.fixed:
        return values
    return np.asarray(values[stimulus if worker.common.kernel.storage[name] == "stimulus" else 0])


def _run_workers(workers: list[Worker], task: Task, row_steps: int) -> None:
    cancelled = threading.Event()

    def report() -> None:
        task.progress(sum(w.progress for w in workers) / len(task.presentations.stimuli))

    def work(worker: Worker) -> None:
        # A short first slice, to measure the activity.
        budget = min(row_steps, 4)
        while not (worker.finished or cancelled.is_set()):
            worker.advance(budget)
            # Sparse steps are quick, and a team takes a while to wake.
            longest = row_steps * (8 if worker.choose_width() or worker.team else 1)
            budget = min(4 * budget, longest)
            if alone:
                report()

    # Ctrl-C would be lost in a callback, and would leave a team waiting. So those run on a thread.
    first = workers[0]
    callbacks = first.common.callbacks
    for callback in callbacks:
        callback.threads = cores() // len(workers)
    if alone := len(workers) == 1 and not (callbacks or first.team):
        work(first)
        return
    with ThreadPoolExecutor(first.team.size if first.team else len(workers)) as pool:
        if first.team:
            first.team.pool = pool
        jobs = [pool.submit(work, worker) for worker in workers]
        try:
            while True:
                done, waiting = wait(jobs, 0.1, FIRST_EXCEPTION)
                for job in done:
                    job.result()
                if not waiting:
                    break
                report()
        finally:
            cancelled.set()
            wait(jobs)


def run(task: Task) -> Outcome:
    tracks, work = _tracks(task), step_work(task)
    count, parts = threads_for(task, work, len(tracks))
    common = _common(task, generate(task, parts > 1), parts)
    # A fixed share each, so that the rounding does not depend on which thread is faster.
    workers = [Worker(common, tracks[index::count], count, parts) for index in range(count)]
    row_steps = max(SLICE_WORK // work, 1)
    if task.schedule.updates:
        _run_with_updates(workers[0], task, row_steps)
    else:
        _run_workers(workers, task, row_steps)
    return Outcome(
        common.recordings,
        common.steps_taken,
        common.stopped.astype(bool),
        common.learned,
        common.clocks,
        sum(worker.total_steps for worker in workers),
        [swing for worker in workers for swing in worker.watch.swings()],
    )
