description: One linear cell with the BCM rule. Its inputs are tuned to an angle, and overlap.
parameters: {eta: 0.0002, memory: 200}
layers:
  fibres:
    shape: 16
    equations: rate = exp(4 * (cos(2 * pi * (position() - label(angle) / 180)) - 1))
  cell: {shape: 1, equations: rate = drive}
connections:
  feed:
    from: fibres
    to: cell.drive
    weights: {kind: uniform, low: 0.1, high: 0.4}
    rule: {kind: bcm, eta: $eta, memory: $memory}
