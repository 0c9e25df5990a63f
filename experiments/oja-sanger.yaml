title: Oja's and Sanger's rules find the principal components
description: >
  One unit with Oja's rule (1982) finds the first principal component of its input. With Sanger's
  (1989), several units find the first several, in order. The learning rate falls in three stages.
  Two components of nearly equal variance take far longer to part.

model: oja
data: {kind: heads, people: 300, poses: 0, resize: [24, 24]}
phases:
  adapt: {steps: 1, learn: [scored]}
  fast: {steps: 1, epochs: 30, learn: [feed], record: [{of: feed.weights, period: 100, keep: false}]}
  slow: {steps: 1, epochs: 40, learn: [feed], set: {eta: $eta / 4}}
  slowest: {steps: 1, epochs: 30, learn: [feed], set: {eta: $eta / 20}, record: [feed.weights]}
  test: {steps: 1, stimuli: train, record: [{of: scaled.rate, keep: false}]}
conditions:
  sanger: {rule: sanger, units: 3, eta: 0.05}
  oja: {}
readouts:
  early: {kind: principal_cosines, of: fast/feed.weights, inputs: test/scaled.rate, summary: false}
  final: {kind: principal_cosines, of: slowest/feed.weights, inputs: test/scaled.rate}
summary:
  oja_cosine: {of: final.least, condition: oja, label: cosine with the first component}
  sanger_cosine: {of: final.least, condition: sanger, label: the least of three}
expect:
  - {that: oja_cosine > 0.99, says: Oja's unit finds the first component.}
  - {that: sanger_cosine > 0.99, says: Sanger's three find the first three.}
figures:
  components:
    caption: (a) Sanger's units in the first stage of learning, and (b) their final weights.
    panels:
      - kind: curves
        of: early.cosines
        each: unit
        conditions: sanger
        x_label: stimuli shown
        y_label: cosine with its component
      - {kind: receptive_fields, of: slowest/feed.weights, conditions: sanger, columns: 2}
