title: "Local Feature Analysis: segmentation by sparsification"
description: >
  Figure 7 of Penev & Atick (1996). The ensemble shows whole heads on a plain, light background. The
  outline is then where heads differ most, and the serial algorithm's first points go there.

  Rendered heads come with their true outline. For photographs it is estimated, as the edge of the
  plain background that touches the frame. Check the estimate in the figure.

model:
  parameters: {modes: 150, points: 50, noise: 0.25}
  require: [points <= modes]
  layers:
    retina: {kind: input}
    output: {shape: retina, equations: rate = drive}
    predicted: {shape: retina, equations: rate = drive}
  connections:
    K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $modes, noise: $noise}}
    P: {from: output, to: predicted.drive, rule: {kind: lfa, of: retina, modes: $modes, power: 0}}

data:
  kind: heads
  people: 320
  views: 2
  poses: 0
  wobble: 4
  light_jitter: 12
  zoom: 0.8
  background: 220
  resize: [96, 90]
  split: {by: identity, test: 0.2}
  mirror: train

phases:
  fit: {steps: 1, learn: [K, P]}
  show:
    stimuli: {part: test, at_most: 80}
    steps: 1
    record: [retina.rate, {of: output.rate, keep: false}]

readouts:
  serial: {kind: serial, output: show/output.rate, gram: P, points: $points, summary: false}
  outline: {kind: on_outline, of: serial.order, within: 2}

summary:
  outline_share: {of: outline.share, paper: almost all}

expect:
  - that: outline_share >= 3 * outline_chance
    says: The points lie within 2 pixels of the outline at least 3 times as often as chance.

figures:
  points:
    caption: >
      The serial algorithm's points on new heads. Those that miss the outline go to the hairline and
      to the features.
    paper: Figure 7 has 50 points on two heads, with 400 modes of 1,039 photographs.
    kind: outlines
    over: show/retina.rate
    serial: serial.order
    inside: outline.inside
    shares: outline.shares
    known: outline.known
