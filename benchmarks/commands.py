"""Whole commands: wall time and peak memory, each with empty caches, so compilation included."""

import os
import subprocess
import sys
import tempfile
import time

from timing import faces_folder, print_header, print_row

RENDER = "import neurosim; neurosim.load_stimuli('heads', {'people': 1000, 'poses': 0})"
REAL_FACES = {
    "lfa-network-vs-serial": "orl",
    "lfa-kernels": "orl",
    "lfa-brian2": "orl",
    "pose-invariance": "london",
    "pose-invariance-improved": "london",
    "attractor-capacity": "london",
    "ica-vs-pca": "london",
}


def commands():
    yield "`neurosim --help`", ["-m", "neurosim", "--help"]
    yield "`neurosim list`", ["-m", "neurosim", "list"]
    yield "`neurosim validate lfa-kernels`", ["-m", "neurosim", "validate", "lfa-kernels"]
    yield "rendering 1,000 people at 64 × 60", ["-c", RENDER]
    for name, data in REAL_FACES.items():
        yield f"`neurosim run {name}`", ["-m", "neurosim", "run", name]
        yield (
            f"the same, on `{data}`",
            ["-m", "neurosim", "run", name, "--data", faces_folder() / data],
        )


def measure(arguments, folder):
    caches = {"NEUROSIM_CACHE": folder, "CYTHON_CACHE_DIR": folder}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=os.environ | caches, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main():
    print_header("Command", "Time (s)", "Peak memory (MB)")
    for label, arguments in commands():
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = measure(arguments, folder)
        print_row(label, f"{seconds:.1f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
