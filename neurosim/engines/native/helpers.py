"""The functions that generated kernels call."""

from __future__ import annotations

import math
from typing import Any

from neurosim.compiler.elementary import cos, log, sqrt
from neurosim.compiler.instructions import Pointer, select
from neurosim.compiler.statements import compiled, each


def _scramble(bits: int) -> int:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    bits = bits + 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def normal(key: int, presentation: int, step: int, unit: int) -> Any:
    """Draw N(0, 1) from counters, so that batches and threads change no draw."""
    first = _scramble(_scramble(_scramble(key ^ presentation) ^ step) ^ unit)
    radius = ((first >> 11) + 1.0) * 2.0**-53
    turn = (_scramble(first) >> 11) * 2.0**-53
    return sqrt(-2.0 * log(radius)) * cos(2.0 * math.pi * turn)


@compiled
def _sift(values: Pointer, heap: Pointer, count: int, at: int) -> None:
    """Move an index down a heap whose top is the weakest winner: lowest, then latest."""
    while True:
        weakest = at
        for child in range(2 * at + 1, min(2 * at + 3, count)):
            a, b = heap[child], heap[weakest]
            if values[a] < values[b] or (values[a] == values[b] and a > b):
                weakest = child
        if weakest == at:
            return
        heap[at], heap[weakest] = heap[weakest], heap[at]
        at = weakest


@compiled
def keep_winners(values: Pointer, count: int, k: int, heap: Pointer) -> None:
    """Turn the k largest values into 1 and the rest into 0. Ties go to the lowest index."""
    for i in range(k):
        heap[i] = i
    for i in range(k // 2 - 1, -1, -1):
        _sift(values, heap, k, i)
    bar = values[heap[0]]
    for i in range(k, count):
        if values[i] > bar:
            heap[0] = i
            _sift(values, heap, k, 0)
            bar = values[heap[0]]
    undefined = 0
    for i in each(count):
        undefined += values[i] != values[i]
    for i in each(count):
        values[i] = select(undefined, math.nan, 0.0)
    for i in range(0 if undefined else k):
        values[heap[i]] = 1.0
