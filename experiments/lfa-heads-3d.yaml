title: "Local Feature Analysis: kernels on the surfaces of heads"
description: >
  Figure 2 of Penev & Atick (1996). Each stimulus is a head's radius at every height and angle, with
  no light and no colour in it. The rules that serve pictures give local features here too.

  For your own maps, rows run downwards and columns all the way round, with the nose in the middle.
  "height" is the distance from the first row to the last, in the units of the radius.

model:
  parameters: {modes: 300, points: 64, noise: 0, height: 22.5}
  require: [points <= modes]
  layers:
    surface: {kind: input}
    output: {shape: surface, equations: rate = drive}
    predicted: {shape: surface, equations: rate = drive}
  connections:
    K: {from: surface, to: output.drive, rule: {kind: lfa, modes: $modes, noise: $noise}}
    P: {from: output, to: predicted.drive, rule: {kind: lfa, of: surface, modes: $modes, power: 0}}

data:
  kind: heads
  show: radius
  people: 348
  resize: [64, 128]
  split: {by: identity, test: 0.1}

phases:
  fit: {steps: 1, learn: [K, P], record: [{of: surface.rate, keep: false}]}
  show: {stimuli: {part: test, at_most: 32}, steps: 1, record: [output.rate]}

readouts:
  spectrum: {kind: spectrum, of: fit/surface.rate, modes: $modes, summary: false}
  K:
    kind: fields
    of: K
    # Shares of the way down and round.
    at: &places
      nose: [0.57, 0.5]
      forehead: [0.2, 0.5]
      eye: [0.4, 0.555]
      jaw: [0.8, 0.61]
      cheekbone: [0.52, 0.6]
    radius: 0.05
  P: {kind: fields, of: P, at: *places, radius: 0.05}
  radius: {kind: mean, of: fit/surface.rate}
  serial: {kind: serial, output: show/output.rate, gram: P, points: $points, keep: false}
  random: {kind: random_points, output: show/output.rate, gram: P, points: $points}

summary:
  radius: {of: radius, label: mean radius}

expect:
  - that: K_locality > 5 * K_even_share and P_locality > 5 * P_even_share
    says: K and P are local on a surface too.
  - that: serial_error < random_error / 2
    says: A few chosen points predict a new head's output far better than random ones.

figures:
  kernels:
    caption: The kernel K and the residual correlation P at five places, painted on the mean head.
    paper: >-
      Figure 2, from 348 laser scans and as many modes, has nose, forehead, eye, jaw and cheekbone
      fields.
    kind: head_fields
    of: {K: K.fields, P: P.fields}
    over: radius.pattern
    height: $height
  symmetry:
    caption: >
      P from the front. Where heads are symmetric a field has an echo on the other side, though this
      ensemble is not mirrored.
    paper: Figure 2 has more symmetry than the photographs of figure 1.
    kind: head_fields
    of: {P: P.fields}
    over: radius.pattern
    height: $height
    turn: 0
