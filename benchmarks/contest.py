"""One row of the comparison, and the process in which one contender runs it."""

import importlib
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from timing import peak_megabytes

US = "neurosim"
# They make OpenBLAS pick slower kernels, which would flatter us against NumPy.
SLOW_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# A peer's run of more seconds than this varies little, and is timed only once.
LONG_RUN = 3
TIME_LIMIT = 180
ROUNDING = {"single": 2e-4, "double": 1e-9}


def relative_difference(ours, theirs):
    ours, theirs = np.squeeze(ours), np.squeeze(theirs)
    if ours.shape != theirs.shape:
        return np.inf
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    """The module in `contenders`."""
    length: int | None = None
    """For a slow one, a shorter length, from which its time is scaled."""
    options: dict = field(default_factory=dict)
    is_bound: bool = False
    """It does only part of the work, so it has no result and is no rival."""


@dataclass(frozen=True)
class Case:
    label: str
    task: str
    """Each contender's function, which takes the case and a length and returns what to time."""
    folder: Path
    precision: str
    length: int
    """How many steps, epochs or images."""
    peers: list[Contender]
    settings: dict = field(default_factory=dict)
    difference: Callable = relative_difference
    tolerance: float | None = None
    """By default, what rounding explains."""

    @property
    def dtype(self):
        return np.dtype({"single": np.float32, "double": np.float64}[self.precision])

    @property
    def allowed_difference(self):
        return ROUNDING[self.precision] if self.tolerance is None else self.tolerance

    def array(self, name):
        return np.load(self.folder / f"{name}.npy").astype(self.dtype, copy=False)

    def length_for(self, contender):
        return min(contender.length or self.length, self.length)


@dataclass(frozen=True)
class Timed:
    """What a run returns in place of its result, if it knows its cost better than a stopwatch."""

    result: np.ndarray | None
    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    results: dict
    """By length."""


class ContenderError(Exception):
    pass


def _timed(run):
    start = time.perf_counter()
    result = run()
    return result if isinstance(result, Timed) else Timed(result, time.perf_counter() - start)


def _measure(case, contender):
    prepare = getattr(importlib.import_module(f"contenders.{contender.module}"), case.task)
    length = case.length_for(contender)
    run = prepare(case, length, **contender.options)
    timings = [_timed(run)]
    if contender.name == US or timings[0].seconds < LONG_RUN:
        timings.append(_timed(run))
    best = min(timings, key=lambda timing: timing.seconds)
    megabytes, results = best.megabytes or peak_megabytes(), {length: best.result}
    if contender.name == US:
        for shorter in {case.length_for(peer) for peer in case.peers} - {length}:
            results[shorter] = _timed(prepare(case, shorter)).result
    return Outcome(best.seconds * case.length / length, megabytes, results)


def serve(path):
    """Replace the case and contender in a file by their outcome, or by why there is none."""
    case, contender = pickle.loads(Path(path).read_bytes())
    try:
        outcome = _measure(case, contender)
    except ModuleNotFoundError as error:
        outcome = ContenderError(f"not installed (no module {error.name})")
    Path(path).write_bytes(pickle.dumps(outcome))


def measure(case, contender):
    """Run a contender in a process of its own, so that the peak memory is its own."""
    exchange = case.folder / "exchange.pickle"
    exchange.write_bytes(pickle.dumps((case, contender)))
    environment = {name: value for name, value in os.environ.items() if name not in SLOW_BLAS}
    try:
        process = subprocess.run(
            [sys.executable, "-c", "import contest, sys; contest.serve(sys.argv[1])", exchange],
            cwd=Path(__file__).parent,
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise ContenderError(f"failed (over {TIME_LIMIT} s)") from None
    if process.returncode:
        raise ContenderError(f"failed (exit status {process.returncode})", process.stderr)
    outcome = pickle.loads(exchange.read_bytes())
    if isinstance(outcome, ContenderError):
        raise outcome
    return outcome
