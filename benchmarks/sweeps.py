"""Sweeps as whole commands: the gain from a second core, and the cost of a point."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_header, print_row

EXPERIMENT = """\
model:
  parameters: {gain: 1}
  layers:
    net:
      shape: 200
      equations: "10 * dx/dt = -x + gain * field\\nrate = x / (1 + abs(x))"
      initial: {x: "normal(0, 1)"}
  connections:
    loop: {from: net, to: net.field, weights: {kind: normal, sd: 0.07}}
phases:
  free: {steps: 1, record: [{of: net.rate, keep: false}]}
readouts:
  level: {kind: mean, of: free/net.rate, keep: false}
figures: {}
"""


def measure(points, steps, workers):
    """Return the seconds, and the peak memory in MB of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.yaml").write_text(EXPERIMENT)
        line = ["run", "net.yaml", "--sweep", f"gain={{from: 0.5, to: 2, count: {points}}}"]
        line += ["--set", f"phases.free.steps={steps}", "--workers", str(workers)]
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "neurosim", *line], cwd=folder, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def main():
    measure(2, 10, 1)
    short, long = (measure(20, steps, 1)[0] for steps in (10, 100_000))
    half_a_second = round(0.5 * 20 * 100_000 / (long - short))
    print_header("Points", "Steps", "Workers", "Time (s)", "For each point (ms)", "Memory (MB)")
    sizes = [(1000, 10, 1), (10_000, 10, 1), (1000, 10, 2), (10_000, 10, 2)]
    for points, steps, workers in [(200, half_a_second, 1), (200, half_a_second, 2), *sizes]:
        seconds, peak = measure(points, steps, workers)
        each = f"{1000 * seconds / points:.1f}"
        print_row(f"{points:,}", f"{steps:,}", workers, f"{seconds:.1f}", each, f"{peak:.0f}")


if __name__ == "__main__":
    main()
