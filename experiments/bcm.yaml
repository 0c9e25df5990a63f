title: A BCM cell becomes selective to one pattern
description: >
  Bienenstock, Cooper & Munro (1982). With K linearly independent patterns that are equally likely,
  the stable states answer one pattern with K and the others with 0.

model: bcm
parameters: {patterns: 4}
data: {kind: trials, labels: {angle: {from: 0, to: 180 - 180 / $patterns, count: $patterns}}}
phases:
  before: {steps: 1, record: [cell.rate]}
  train: {steps: 1, epochs: 20000, learn: [feed], record: [{of: feed.weights, period: 200}]}
  after: {steps: 1, record: [cell.rate]}
readouts:
  selectivity: {kind: selectivity, of: after/cell.rate}
  first: {kind: selectivity, of: before/cell.rate}
expect:
  - that: abs(selectivity - (1 - 1 / patterns)) < 0.01 and first < 0.3
    says: The cell comes to answer one pattern alone.
  - {that: abs(selectivity_peak / patterns - 1) < 0.03, says: Its answer has the predicted size.}
figures:
  selectivity:
    caption: (a) Some weights as they learn. (b) The response to each pattern.
    panels:
      - {kind: courses, of: train/feed.weights, units: 4}
      - kind: curves
        of: {before: before/cell.rate, after: after/cell.rate}
        along: angle
        x_label: angle (degrees)
        y_label: response
