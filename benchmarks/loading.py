"""Loading users' files: wall time and peak memory of whole commands, at two sizes of the job."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import print_header, print_row

COUNTS = (2_000, 20_000)
EXPERIMENT = """
model:
  layers:
    retina: {kind: input}
    cortex: {shape: 10, equations: rate = drive}
  connections:
    feed: {from: retina, to: cortex.drive, weights: {kind: uniform}}
data: {resize: [64, 60], split: {by: identity, test: 0.2}}
phases:
  look: {steps: 1, record: [cortex.rate]}
"""


def write_set(folder, count, shape, suffix):
    """Write smooth, noisy pictures, ten of each person, and their labels."""
    rng, rows = np.random.default_rng(0), ["file,identity,pose"]
    coarse = Image.fromarray(rng.integers(0, 240, (8, 8, *shape[2:]), np.uint8))
    smooth = np.asarray(coarse.resize(shape[1::-1], Image.Resampling.BILINEAR))
    for index in range(count):
        person, pose = divmod(index, 10)
        (folder / f"s{person}").mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(smooth + rng.integers(0, 16, shape, np.uint8))
        picture.save(folder / (name := f"s{person}/{pose}{suffix}"))
        rows.append(f"{name},s{person},{pose}")
    (folder / "labels.csv").write_text("\n".join(rows))


def python(path, **settings):
    return ["-c", f"import neurosim; neurosim.load_stimuli({path!r}, {settings})"]


def commands(folder, count):
    """Write the files for each command, and yield its name and arguments."""
    write_set(folder / "small", count, (64, 60), ".png")
    yield "64 × 60 PNG, `load_stimuli`", python("small")
    yield "the same, `neurosim data`", ["-m", "neurosim", "data", "small"]
    (folder / "look.yaml").write_text(EXPERIMENT)
    yield "the same, `neurosim run`", ["-m", "neurosim", "run", "look.yaml", "--data", "small"]
    write_set(folder / "large", count, (250, 250, 3), ".jpg")
    yield "250 × 250 colour JPEG, resized to 64 × 60", python("large", resize=[64, 60])
    with (folder / "array.npy").open("wb") as file:
        # In pieces, since a child process starts with this one's peak of memory.
        header = {"descr": "|u1", "fortran_order": False, "shape": (count, 112, 92)}
        np.lib.format.write_array_header_1_0(file, header)
        for seed in range(count):
            file.write(np.random.default_rng(seed).bytes(112 * 92))
    yield "112 × 92 bytes in an `.npy`, resized to 64 × 60", python("array.npy", resize=[64, 60])


def measure(arguments, folder):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    rows = {}
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            for label, arguments in commands(Path(folder), count):
                # The better of two, since the first run of a circuit compiles it.
                seconds, busy, peak = min(measure(arguments, folder) for _ in range(2))
                cell = f"{seconds:.1f} s ({busy:.1f} s of CPU), {peak:,.0f} MB"
                rows.setdefault(label, []).append(cell)
    print_header("Images", *(f"{count:,}" for count in COUNTS))
    for label, cells in rows.items():
        print_row(label, *cells)


if __name__ == "__main__":
    main()
