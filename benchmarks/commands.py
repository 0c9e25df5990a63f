"""Whole commands: wall time and peak memory, each with empty caches, so compilation included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


OTHERS = [
    "--help",
    "list",
    "describe serial",
    "validate lfa-kernels",
    "data heads",
    "export ring-model",
]


def commands():
    """Yield each label and its arguments, with those for real faces if it has any."""
    for line in OTHERS:
        yield f"`{line}`", [["-m", "neurosim", *line.split()]]
    yield "Rendering 1,000 people at 64 × 60", [["-c", RENDER]]
    for path in sorted((Path(__file__).parents[1] / "experiments").glob("*.yaml")):
        line = ["-m", "neurosim", "run", path.stem]
        if data := REAL_FACES.get(path.stem):
            yield (
                f"`run {path.stem}`, and on `{data}`",
                [line, [*line, "--data", faces_folder() / data]],
            )
        else:
            yield f"`run {path.stem}`", [line]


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
    for label, lines in commands():
        found = []
        for arguments in lines:
            with tempfile.TemporaryDirectory() as folder:
                found.append(measure(arguments, folder))
        times, peaks = zip(*found, strict=True)
        print_row(label, ", ".join(f"{x:.1f}" for x in times), ", ".join(f"{x:.0f}" for x in peaks))


if __name__ == "__main__":
    main()
