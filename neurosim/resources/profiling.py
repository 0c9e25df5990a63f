"""Where a run's time and memory go."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field


def _peak_bytes() -> int:
    with suppress(ImportError):
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
    return 0


@dataclass
class Cost:
    calls: int = 0
    seconds: float = 0
    # How far the process's peak memory rose.
    bytes: int = 0


@dataclass
class Profile:
    """Each stage's own cost, without that of the stages within it."""

    costs: dict[str, Cost] = field(default_factory=dict)
    open: list[str] = field(default_factory=lambda: ["all else"])
    clock: float = field(default_factory=time.perf_counter)
    peak: int = field(default_factory=_peak_bytes)

    def settle(self) -> None:
        cost, clock, peak = (
            self.costs.setdefault(self.open[-1], Cost()),
            time.perf_counter(),
            _peak_bytes(),
        )
        cost.seconds, cost.bytes = cost.seconds + clock - self.clock, cost.bytes + peak - self.peak
        self.clock, self.peak = clock, peak


_profile: ContextVar[Profile | None] = ContextVar("profile", default=None)


@contextmanager
def profiling() -> Iterator[Profile]:
    token = _profile.set(profile := Profile())
    try:
        yield profile
    finally:
        profile.settle()
        _profile.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Count a block, or a function that this decorates, under a name."""
    if (profile := _profile.get()) is None:
        yield
        return
    profile.settle()
    profile.open.append(name)
    profile.costs.setdefault(name, Cost()).calls += 1
    try:
        yield
    finally:
        profile.settle()
        profile.open.pop()
