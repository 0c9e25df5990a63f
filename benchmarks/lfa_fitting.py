"""Fitting LFA and picking its points, at the paper's largest size and far beyond it.

Each size runs in a process of its own, so that its peak memory can be read. That includes the
images. They are smooth noise, since the work does not depend on what they show.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from neurosim_plugins.lfa import LFA
from timing import print_header, print_row

MODES, NEW_IMAGES = 400, 100
# Pixels V and images T.
SIZES = [(8_640, 1_039), (65_536, 2_000), (1_024, 100_000)]


def images(count, pixels, seed):
    values = np.random.default_rng(seed).standard_normal((count, pixels))
    for row in values:
        row[:] = 100 + row.cumsum()
    return values


def seconds(function, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return f"{min(times):.2f}"


def measure(pixels, count):
    ensemble, new, lfa = images(count, pixels, 0), images(NEW_IMAGES, pixels, 1), LFA(MODES)
    repeats = 3 if pixels < 10_000 else 1
    times = [seconds(lambda: lfa.fit(ensemble), repeats)]
    times += [seconds(lambda n=n: lfa.select(new, n), repeats) for n in (64, MODES)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return *times, f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f}"


def main():
    picks = [f"{NEW_IMAGES} × {points} points (s)" for points in (64, MODES)]
    print_header("V", "T", f"Fit {MODES} modes (s)", *picks, "Peak memory (GB)")
    for pixels, count in SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print_row(f"{pixels:,}", f"{count:,}", *pool.submit(measure, pixels, count).result())


if __name__ == "__main__":
    main()
