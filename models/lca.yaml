description: >
  The locally competitive algorithm (Rozell, Johnson, Baraniuk & Olshausen 2008). Units explain the
  input through the transpose of their weights, and learn from what is left.
parameters: {units: 100, penalty: 0.3, eta: 0.1, tau: 8 ms}
layers:
  retina: {kind: input}
  residual: {from: retina, equations: rate = input - explained}
  cortex:
    shape: $units
    equations: |
      tau * du/dt = -u + rate + drive
      rate = soft_threshold(u, penalty)
connections:
  feed:
    from: residual
    to: cortex.drive
    weights: {kind: normal, sd: 0.1}
    rule: {kind: hebb, eta: $eta, every: stimulus}
    bounds: l2
  back: {from: cortex, to: residual.explained, weights: {kind: transpose, of: feed}}
