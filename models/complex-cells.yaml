description: Four competing units that learn from simple cells with a trace (Földiák 1991).
parameters: {units: 4, eta: 0.02, delta: 0.2}
layers:
  simple: {kind: input}
  complex: {shape: $units, equations: rate = winners(drive)}
connections:
  feed:
    from: simple
    to: complex.drive
    weights: {kind: uniform, high: 0.1}
    rule: {kind: trace, eta: $eta, delta: $delta}
