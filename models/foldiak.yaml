description: >
  Sparse coding by Hebbian and anti-Hebbian learning (Földiák 1990). Local Feature Analysis builds
  on this network.
parameters: {units: 16, p: 0.125, alpha: 0.1, beta: 0.02, gamma: 0.02, gain: 10, tau: 10 ms}
layers:
  retina: {kind: input}
  cortex:
    shape: $units
    equations: |
      tau * drate/dt = sigmoid(gain * (drive + inhibition - threshold)) - rate
      on = rate > 0.5
    rule: {equations: threshold <- threshold + gamma * (on - p), every: stimulus}
connections:
  feed:
    from: retina
    to: cortex.drive
    weights: {kind: uniform, high: 0.22}
    rule: {kind: instar, eta: $beta, activity: post.on, every: stimulus}
  lateral:
    from: cortex
    to: cortex.inhibition
    weights: zeros
    rule: {kind: anti_hebb, eta: $alpha, chance: $p^2, both: pre.on * post.on, every: stimulus}
    bounds: [no_self, {kind: clip, high: 0}]
