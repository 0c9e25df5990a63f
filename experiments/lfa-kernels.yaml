title: "Local Feature Analysis: kernels, reconstruction and sparse points"
description: >
  Figures 1, 3 and 5 of Penev & Atick (1996). The kernels are learned from one set of people, and
  applied to faces of others.

model:
  description: >
    K turns an image into the output O. The inverse kernel turns O back into an image, and P gives
    the correlations that remain in O.
  parameters: {modes: 400, points: 64, noise: 0.25, kept: $modes}
  require: [points <= kept]
  layers:
    retina: {kind: input}
    output: {shape: retina, equations: rate = drive}
    image:
      from: retina
      equations: |
        rate = drive
        error = input - rate
        share = sum(error^2) / max(sum((input - mean(input))^2), 1e-30)
    predicted: {shape: retina, equations: rate = drive}
  connections:
    K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $kept, power: 1, noise: $noise}}
    inverse: {from: output, to: image.drive, rule: {kind: lfa, of: retina, modes: $kept, power: -1}}
    P: {from: output, to: predicted.drive, rule: {kind: lfa, of: retina, modes: $kept, power: 0}}

data:
  kind: heads
  people: 320
  views: 2
  poses: 0
  wobble: 4
  light_jitter: 12
  resize: [64, 60]
  split: {by: identity, test: 0.2}
  mirror: train

phases:
  fit: {steps: 1, learn: [K, inverse, P]}
  show:
    stimuli: {part: test, at_most: 80}
    steps: 1
    record: [retina.rate, output.rate, image.rate, image.error, image.share]

# The paper has 400 modes in figures 1 and 3, and 220 in figure 5.
conditions:
  dense: {}
  sparse:
    kept: min(220, $modes)
    phases.show.record: [retina.rate, output.rate]

readouts:
  K:
    kind: fields
    of: K
    conditions: dense
    # Shares of the way down and across. They suit whole heads that fill the frame.
    at: &places
      mouth: [0.76, 0.5]
      nose: [0.64, 0.5]
      eye: [0.47, 0.36]
      jaw: [0.82, 0.73]
      cheek: [0.6, 0.7]
  P: {kind: fields, of: P, at: *places, conditions: dense}
  brightness: {kind: mean, of: show/retina.rate, conditions: dense}
  unexplained: {kind: mean, of: show/image.share, conditions: dense}
  serial: {kind: serial, output: show/output.rate, gram: P, points: $points, conditions: sparse}
  random:
    kind: random_points
    output: show/output.rate
    gram: P
    points: $points
    conditions: sparse

summary:
  unexplained:
    of: unexplained
    label: share of a new face's variance that its reconstruction misses
  brightness: {of: brightness, label: mean grey level}

expect:
  - that: K_locality > 10 * K_even_share and P_locality > 10 * P_even_share
    says: K and P are local, though nothing asks them to be.
  - that: unexplained < 0.15
    says: The output keeps most of a face that is not in the ensemble.
  - that: serial_error < random_error / 2
    says: A few chosen points predict the whole output far better than random ones.

figures:
  kernels:
    caption: >
      The kernel K and the residual correlation P at five places, marked on the mean of the test
      faces. Each field is local, and takes the shape of the feature at its place. The ensemble is
      mirrored, so a field may have an echo on the other side of the face.
    paper: >-
      Figure 1, from 1,039 eye-aligned photographs and 400 modes, has mouth, nose, eyebrow, jaw and
      cheek fields.
    kind: field_maps
    of: {K: K.fields, P: P.fields}
    over: brightness.pattern
  reconstruction:
    caption: >
      New faces, their output O, the image rebuilt from O, and the error, in grey levels. O is
      strong where a face departs from the ensemble, not only at edges.
    paper: Figure 3 finds the error small and even, and the person still recognisable.
    kind: images
    of:
      image: show/retina.rate
      output O: show/output.rate
      reconstruction: show/image.rate
      error: show/image.error
    same_scale: [show/retina.rate, show/image.rate]
    conditions: dense
  points:
    caption: >-
      The points that the serial algorithm picks on new faces. The first go where a face is least
      usual.
    paper: >-
      Figure 5 has 25 and 64 points, with 220 modes. The first lie on the outline and on unusual
      features.
    kind: serial_points
    over: show/retina.rate
    serial: serial.order
    points: $points
    conditions: sparse
