model:
  parameters:
    eta: 1
  layers:
    eye:
      kind: input
    a:
      shape: 1
      equations: rate = drive
  connections:
    feed:
      from: eye
      to: a.drive
      weights: zeros
      rule:
        equations: w <- w + eta * pre
data:
  kind: trials
  labels:
    x: 1
    y: 2
phases:
  train:
    steps: 1
    learn:
    - feed
  test:
    steps: 1
    record:
    - a.rate
sweep:
  eta:
  - 1
  - 2
  - 1.0e+300
readouts:
  level:
    kind: mean
    of: test/a.rate
