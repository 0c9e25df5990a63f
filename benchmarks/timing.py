"""What the benchmarks share: a fair stopwatch, real faces, and a table."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import neurosim


def best_time(function, repeats=3):
    """Return the least time of some calls, and the result. A first call pays for compiling."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def faces_folder():
    if "NEUROSIM_FACES" not in os.environ:
        sys.exit("Set NEUROSIM_FACES to the folder that holds orl/.")
    return Path(os.environ["NEUROSIM_FACES"]).resolve()


def orl_faces():
    """Return the 400 faces and their mirror images at 64 × 60, as (800, 3840)."""
    stimuli = neurosim.load_stimuli(faces_folder() / "orl", {"resize": [64, 60], "mirror": True})
    return np.array(stimuli.images.reshape(len(stimuli), -1))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
