"""One whole run at its usual size, and with ten times the images, the units or the steps.

It renders, filters, fits, learns, calibrates, records, measures, saves and draws. Nothing in it
should need more than ten times the time or the memory.
"""

import tempfile
from pathlib import Path

from commands import measure
from timing import print_header, print_row

USUAL = {"images": 200, "units": 200, "steps": 500}
EXPERIMENT = """\
model:
  parameters: {images: 10, units: 20, steps: 10, theta: 0}
  layers:
    retina: {kind: input}
    v1: {kind: gabor, from: retina}
    scored: {kind: zscore, from: v1}
    net:
      shape: $units
      equations: "10 * dx/dt = -x + drive / 30 + field\\nrate = sigmoid(x - theta)"
  connections:
    feed: {from: scored, to: net.drive, weights: normal, rule: {kind: oja, eta: 1e-4}}
    loop: {from: net, to: net.field, weights: {kind: random, inputs: 20, value: -0.1}}
data: {kind: heads, people: $images / 5}
phases:
  fit: {steps: 1, learn: [scored]}
  train: {steps: 1, learn: [feed]}
  test:
    steps: $steps
    calibrate: {parameter: theta, measure: mean(net.rate), target: 0.2, between: [-5, 5]}
    record: [retina.rate, net.rate, {of: net.x, period: $steps / 50, units: {spread: 20}}]
readouts:
  accuracy: {kind: nearest_neighbour, of: test/net.rate}
  components: {kind: pca, of: test/net.rate, at_most: 10}
"""


def run(folder, sizes):
    changes = [f"--set={name}={size}" for name, size in sizes.items()]
    line = ["-m", "neurosim", "run", "scaling.yaml", "--out", "run", "--overwrite", *changes]
    return measure(line, folder)


def main():
    print_header(*map(str.title, USUAL), "Time (s)", "Peak memory (MB)")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scaling.yaml").write_text(EXPERIMENT)
        # The first run compiles.
        run(folder, USUAL)
        for sizes in [USUAL, *(USUAL | {name: 10 * size} for name, size in USUAL.items())]:
            seconds, peak = run(folder, sizes)
            print_row(*(f"{size:,}" for size in sizes.values()), f"{seconds:.1f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
