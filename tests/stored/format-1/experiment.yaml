title: A small run, stored in format 1
model:
  parameters:
    tau: 4
  layers:
    eye:
      kind: input
    a:
      shape: eye
      equations: drate/dt = (drive - rate) / tau
  connections:
    feed:
      from: eye
      to: a.drive
      weights: one_to_one
phases:
  go:
    steps: 3
    period: 1
    record:
    - a.rate
    - feed.weights
conditions:
  slow: {}
  fast:
    tau: 2
seeds: 2
readouts:
  level:
    kind: mean
    of: go/a.rate
expect:
- level > 0
figures:
  rise:
    kind: curves
    of: go/a.rate
data:
  path: stimuli.npz
