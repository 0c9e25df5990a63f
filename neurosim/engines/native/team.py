"""Several threads on one stimulus. Each takes a part of every layer, and they meet after each loop.

The parts are fixed, and not who does them. So the leader can do them all when the machine is busy,
and the numbers are the same.
"""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from neurosim.arrays import Array
from neurosim.compiler.instructions import (
    Pointer,
    address,
    call,
    integers,
    no_subnormals,
    publish,
    published,
)
from neurosim.compiler.machine import routine
from neurosim.compiler.statements import compiled
from neurosim.compiler.values import WHOLE
from neurosim.engines.native.products import aligned

# The fields of the board that all share. After them each thread has a cache line, for its count.
PRESENT, MOMENTS, KERNEL, MEET, YIELD, TABLES, MOMENT, ROWS, COUNT = *range(6), 8, 9, 10
LINE = 16
# Looks at a count, before a thread offers its core to others.
_SPINS = 20_000


def is_possible() -> bool:
    return hasattr(os, "sched_yield")


@compiled
def meet(board: Pointer, rank: int) -> None:
    """Wait until all who are present have come this far."""
    reached = board[LINE * (rank + 1)] + 1
    publish(board + LINE * (rank + 1), reached)
    for other in range(board[PRESENT]):
        spins = 0
        while published(board + LINE * (other + 1)) < reached:
            spins += 1
            if spins > _SPINS:
                call(board[YIELD])


@compiled
def lead(moment: int, rows: Pointer, count: int, board: Pointer) -> None:
    """Stands in for the kernel, and has everyone call it. The moment 0 sends the others home."""
    if moment and not moment & board[MOMENTS]:
        return
    board[MOMENT], board[COUNT] = moment, count
    for k in range(count):
        integers(board[ROWS])[k] = rows[k]
    call(board[MEET], board, 0)
    if moment:
        call(board[KERNEL], moment, rows, count, integers(integers(board[TABLES])[0]))


@compiled
def _keep_up(board: Pointer, rank: int) -> None:
    while True:
        call(board[MEET], board, rank)
        if not board[MOMENT]:
            return
        table = integers(integers(board[TABLES])[rank])
        call(board[KERNEL], board[MOMENT], integers(board[ROWS]), board[COUNT], table)


def follow(board: Pointer, rank: int) -> None:
    with no_subnormals():
        _keep_up(board, rank)


class Team:
    def __init__(self, size: int, rows: int) -> None:
        self.size, self.board = size, aligned([LINE * (size + 1)], np.dtype(np.int64))
        self.meet, self.follow = routine(meet, integers, WHOLE), routine(follow, integers, WHOLE)
        self.lead = routine(lead, WHOLE, integers, WHOLE, integers)
        self.held = [np.zeros(size, np.int64), np.zeros(rows, np.int64)]
        giving_way = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0
        self.board[[MEET, YIELD, TABLES, ROWS]] = (
            self.meet.address,
            giving_way,
            *map(address, self.held),
        )
        self.pool: ThreadPoolExecutor | None = None
        # How many more slices the leader does alone, and how many it will the next time.
        self.alone, self.wariness = 0, 1

    def brief(self, kernel: int, moments: int, tables: list[Array]) -> None:
        self.board[[KERNEL, MOMENTS]] = kernel, moments
        self.held[0][:] = [address(table) for table in tables]
        self.held += tables

    def together(self, work: Callable[[], None]) -> None:
        """Do a slice of the work, with the others unless the cores have lately been taken."""
        assert self.pool
        board = address(self.board)
        self.board[LINE:], self.board[PRESENT] = 0, 1 if self.alone else self.size
        if self.alone:
            self.alone -= 1
            work()
            return

        def timed(function: Callable[..., None], *arguments: Any) -> float:
            start = time.thread_time()
            function(*arguments)
            return time.thread_time() - start

        start = time.perf_counter()
        others = [self.pool.submit(timed, self.follow, board, rank) for rank in range(1, self.size)]
        try:
            own = timed(work)
        finally:
            self.lead(0, 0, 0, board)
        least = min(own, *(other.result() for other in others))
        # A thread that is kept waiting for a core holds up all others at each meeting.
        if least < 0.6 * (time.perf_counter() - start - 0.002):
            self.alone, self.wariness = self.wariness, min(4 * self.wariness, 256)
        else:
            self.wariness = max(self.wariness // 2, 1)
