title: The LFA network against its inhibition and its threshold
description: >
  The paper's network with a signed threshold, on people left out of the ensemble. The threshold and
  α together set how many units stay on. Each seed is another split of the people.

model: hopfield
parameters: {modes: 220}
dt: $step
save_weights: false
data:
  kind: heads
  people: 200
  views: 2
  poses: 0
  wobble: 4
  light_jitter: 12
  resize: [64, 60]
  split: {by: identity, test: 0.2}
  mirror: train
phases:
  fit: {steps: 1, learn: [K, P]}
  settle:
    stimuli: {part: test, at_most: 4}
    until: steady
    tolerance: 1e-3
    steps: 50000
    record: [{of: output.rate, keep: false}, {of: network.active, keep: false}]
sweep:
  alpha: [3, 10, 30, 100]
  theta: [1.5, 2, 2.5]
seeds: 3
readouts:
  network:
    kind: versus_serial
    of: settle/network.active
    output: settle/output.rate
    gram: P
    summary: false
    keep: false
summary:
  weak_active: {of: network.active, at: {alpha: 3, theta: 2}, label: "active units at α = 3, θ = 2"}
  strong_active: {of: network.active, at: &strong {alpha: 100, theta: 2}, label: at α = 100}
  weak_overlap: {of: network.overlap, at: {alpha: 3, theta: 2}, label: their share of serial points at α = 3}
  strong_overlap: {of: network.overlap, at: *strong, label: at α = 100}
expect:
  - {that: strong_active < weak_active, says: Stronger inhibition leaves fewer units on.}
  - {that: strong_overlap > weak_overlap, says: More of those are the serial algorithm's points.}
figures:
  network:
    caption: >-
      (a) The number of active units, and (b) the share of them that are among as many of the serial
      algorithm's points. Means of 3 splits, with 95% confidence intervals.
    panels:
      - {kind: sweep, of: network.active, x_label: α}
      - {kind: heat_map, of: network.overlap}
