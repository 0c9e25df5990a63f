title: A stack of local competitive layers learns cells for single faces
description: >
  Three sheets learn in turn, each from the one below, while people turn their heads. A cell's
  information about one person is highest if it answers all of that person's views and no others.

model: visnet
parameters: {faces: 8}
precision: single
data:
  kind: heads
  people: max($faces, 20)
  background: clutter
  one_per: [identity, pose]
  first: {identity: $faces}
  resize: [120, 120]
phases:
  adapt: {steps: 1, learn: [scored]}
  first: &learning
    steps: 1
    epochs: 15
    learn: [to_v2]
    sequences: {by: identity, along: pose, direction: either}
  second: {<<: *learning, learn: [to_v4], epochs: 60}
  third: {<<: *learning, learn: [to_it], epochs: 60}
  test: {steps: 1, record: [v2.rate, v4.rate, it.rate]}
conditions:
  trace: {}
  no_trace: {delta: 1}
  untrained: {phases.first: null, phases.second: null, phases.third: null}
seeds: 3
readouts:
  v2_information: &information {kind: cell_information, of: test/v2.rate, best: 5, summary: false}
  v4_information: {<<: *information, of: test/v4.rate}
  information: {<<: *information, of: test/it.rate, summary: true}
summary:
  no_trace_information: {of: information, condition: no_trace}
  untrained_information: {of: information, condition: untrained}
expect:
  - that: information > no_trace_information + 0.3 and information > untrained_information + 0.3
    says: The trace gives the top sheet's cells more information about who is shown.
figures:
  information:
    caption: >-
      (a) The top sheet's cells, ranked by their information about their best person. (b) The mean
      of each person's five best cells, in each sheet. Bands and bars are one s.d. over seeds.
    panels:
      - {kind: curves, of: information.ranked, x_label: cells in order}
      - kind: bars
        of: {V2: v2_information, V4: v4_information, IT: information}
        y_label: information (bits)
