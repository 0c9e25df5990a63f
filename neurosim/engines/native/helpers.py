"""The functions that generated kernels call."""

from __future__ import annotations

import math

import numpy as np

from neurosim.engines.native.intrinsics import Pointer, compiled

_U = np.uint64


@compiled
def _scramble(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    bits = bits + _U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return bits ^ (bits >> _U(31))


@compiled
def normal(key: int, presentation: int, step: int, unit: int) -> float:
    """Draw N(0, 1) from counters, so that batches and threads change no draw."""
    stream = _scramble(_scramble(_U(key) ^ _U(presentation)) ^ _U(step))
    first = _scramble(stream ^ _U(unit))
    radius = (float(first >> _U(11)) + 1.0) * 2.0**-53
    turn = float(_scramble(first) >> _U(11)) * 2.0**-53
    return math.sqrt(-2.0 * math.log(radius)) * math.cos(2.0 * math.pi * turn)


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
    for i in range(count):
        undefined += values[i] != values[i]
    for i in range(count):
        values[i] = math.nan if undefined else 0.0
    for i in range(0 if undefined else k):
        values[heap[i]] = 1.0
