model:
  parameters: {tau: 10, alpha: 100, theta: 2}
  layers:
    retina: {kind: input}
    cortex:
      shape: retina
      equations: |
        du/dt = (-u + drive - alpha * inhibition) / tau
        rate = sign(u) * max(abs(u) - theta, 0)
  connections:
    feed: {from: retina, to: cortex.drive, weights: {kind: one_to_one}}
    lateral:
      from: cortex
      to: cortex.inhibition
      weights: {kind: low_rank, left: q.npy, right: q.npy}
data: {path: drives.npy}
dt: 0.1
phases:
  settle: {steps: 1000, record: [cortex.u]}
