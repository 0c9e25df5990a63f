title: How many faces the attractor network holds
description: >
  Table 2 of Bartlett & Sejnowski (1997): recognition by the attractor network for several numbers
  of faces F and units N, beside ICA on the same images. Where the data has fewer people than a
  condition asks for, it uses those that there are, and the figure shows the true F / N.

model: pose
parameters: {faces: 20}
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
  decorrelate: {steps: 1, learn: [shared]}
  readapt: {steps: 1, learn: [rescored]}
  compete:
    steps: 1
    learn: [feed]
    epochs: 40
    sequences: {by: identity, along: pose, direction: either}
  associate: {steps: 1, learn: [lateral], sequences: {by: identity, along: pose}}
  test:
    until: attractor.ended
    steps: 200
    record: [attractor.rate, {of: retina.rate, keep: false}]

conditions:
  F5_N70: {faces: 5}
  F10_N70: {faces: 10}
  F20_N70: {}
  F20_N160: {units: 160}
  F10_N24: {faces: 10, units: 24}
  F15_N70: {faces: 15}
seeds: 5

readouts:
  attractor: {kind: nearest_neighbour, of: test/attractor.rate}
  load: {kind: load, of: test/attractor.rate, summary: false}
  components: {kind: ica, of: test/retina.rate, tolerance: 0.01, summary: false, keep: false}
  ica: {kind: nearest_neighbour, of: components.code, share: 0.65}

summary:
  attractor_5_70:
    of: attractor
    condition: F5_N70
    label: "attractor: 5 faces, 70 units"
    paper: "1.00"
  attractor_10_70:
    of: attractor
    condition: F10_N70
    label: "attractor: 10 faces, 70 units"
    paper: "0.90"
  attractor_20_70:
    of: attractor
    condition: F20_N70
    label: "attractor: 20 faces, 70 units"
    paper: "0.61"
  attractor_20_160:
    of: attractor
    condition: F20_N160
    label: "attractor: 20 faces, 160 units"
    paper: "0.73"
  ica_5: {of: ica, condition: F5_N70, label: "ICA: 5 faces", paper: "0.96"}
  ica_10: {of: ica, condition: F10_N70, label: "ICA: 10 faces", paper: "0.86"}
  ica_20: {of: ica, condition: F20_N70, label: "ICA: 20 faces", paper: "0.89"}

expect:
  - that: attractor_5_70 > attractor_20_70
    says: With as many units, more faces are recognised less well.
  - that: attractor_20_160 > attractor_20_70
    says: More units win some of that back.

figures:
  capacity:
    caption: >
      a: The attractor's accuracy against its load, with one s.d. over seeds. b: The attractor
      beside ICA, for the four rows of the paper's table.
    paper: The crosses in a are its table 2, on its own faces.
    panels:
      - kind: curves
        of: {this run: attractor}
        x: load
        joined: false
        points:
          "the paper, on its own data": [[0.0714, 1.0], [0.143, 0.9], [0.286, 0.61], [0.125, 0.73]]
        y_range: [0, 1.05]
      - kind: bars
        of: {attractor: attractor, ICA: ica}
        conditions: [F5_N70, F10_N70, F20_N70, F20_N160]
        y_range: [0, 1.05]
