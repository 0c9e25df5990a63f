"""What the benchmarks share: a fair stopwatch, real faces, and a table."""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np


def best_time(function, repeats=3):
    """Return the least time of some calls, and the result. A first call pays for compiling."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes():
    """Return the most memory that this process has held."""
    if sys.platform == "linux":
        # There, getrusage also counts what the parent held when it started this process.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


def faces_folder():
    if "NEUROSIM_FACES" not in os.environ:
        sys.exit("Set NEUROSIM_FACES to the folder that holds orl/.")
    return Path(os.environ["NEUROSIM_FACES"]).resolve()


def orl_faces(size=(64, 60)):
    """Return the 400 faces and their mirror images, as (800, pixels)."""
    # Not at the top, where it would add to the memory of peers that use the stopwatch.
    import neurosim

    stimuli = neurosim.load_stimuli(faces_folder() / "orl", {"resize": [*size], "mirror": True})
    return np.array(stimuli.images.reshape(len(stimuli), -1))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
