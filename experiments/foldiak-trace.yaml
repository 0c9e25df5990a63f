title: A trace of activity makes cells that ignore position
description: >
  Földiák (1991). Lines of four orientations sweep across sheets of simple cells. Competing units
  that learn on a trace of their activity each take one orientation, wherever it lies.

model: complex-cells
data: {kind: lines}
phases:
  train:
    steps: 1
    epochs: 250
    learn: [feed]
    sequences: {by: orientation, along: position, direction: either}
    record: [feed.weights]
  test: {steps: 1, record: [complex.rate]}
conditions:
  trace: {}
  no_trace: {delta: 1}
seeds: 5
readouts:
  information: {kind: cell_information, of: test/complex.rate, about: orientation, summary: false}
summary:
  information: information
  no_trace_information: {of: information, condition: no_trace}
expect:
  - {that: information > 1.8, says: Each orientation gets a cell that carries nearly all of the 2 bits.}
  - {that: no_trace_information < 0.7, says: Without the trace it does not.}
figures:
  weights:
    caption: >-
      Each unit's weights from the four sheets of simple cells, side by side: 0°, 45°, 90° and 135°.
    panels:
      - &weights {kind: receptive_fields, of: train/feed.weights, columns: 2, title: trace, conditions: trace}
      - {<<: *weights, title: no trace, conditions: no_trace}
