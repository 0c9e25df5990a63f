title: Pose invariance against the trace and the number of units
description: >
  The model of `pose-invariance`, over λ of the paper's eq. 1 and the size of the network. λ = 1
  means no trace.

model: pose
parameters: {faces: 10}
precision: single
save_weights: false
data:
  kind: heads
  people: max($faces, 20)
  background: clutter
  one_per: [identity, pose]
  first: {identity: $faces}
  resize: [120, 120]
phases:
  adapt: {steps: 1, learn: [scored]}
  decorrelate: {steps: 1, learn: [shared]}
  readapt: {steps: 1, learn: [rescored]}
  compete:
    steps: 1
    learn: [feed]
    epochs: 40
    sequences: {by: identity, along: pose, direction: either}
  associate: {steps: 1, learn: [lateral], sequences: {by: identity, along: pose}}
  test: {until: attractor.ended, steps: 200, record: [{of: attractor.rate, keep: false}]}
sweep:
  trace: [0.2, 0.4, 0.6, 0.8, 1]
  units: [10, 30, 70]
seeds: 4
readouts:
  accuracy: {kind: nearest_neighbour, of: test/attractor.rate}
summary:
  with_trace: {of: accuracy, at: {trace: 0.4, units: 70}, label: "accuracy at λ = 0.4, with 70 units"}
  no_trace: {of: accuracy, at: {trace: 1, units: 70}, label: with no trace}
  few_units: {of: accuracy, at: {trace: 0.4, units: 10}, label: "at λ = 0.4, with 10 units"}
expect:
  - {that: with_trace > no_trace + 0.2, says: A trace makes recognition much better.}
  - {that: with_trace > few_units, says: Ten units are too few for ten people.}
figures:
  accuracy:
    caption: Recognition by the attractor's code. Means of 4 seeds, with 95% confidence intervals.
    kind: sweep
    of: accuracy
    x_label: λ (1 is no trace)
