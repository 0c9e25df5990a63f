title: The LFA networks in Brian2, on the native engine, and the serial algorithm
description: >
  The same three circuits settle on the same two faces, once on each engine, at full size. K and P
  are fitted outside Brian2, and reach it as synapses through a group with one unit for each mode.
  The thresholds are the models' own, since calibrating them in Brian2 would take minutes.

parameters: {modes: 220, points: 64}
model: hopfield
dt: $step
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
    stimuli: {part: test, at_most: 2}
    until: steady
    tolerance: 1e-3
    steps: 20000
    record: [retina.rate, output.rate, network.active, network.rate]

conditions:
  hopfield: {engine: native}
  hopfield_brian2: {engine: brian2}
  normalised: &normalised {engine: native, model: normalised, phases.fit.learn: [K, P, network]}
  normalised_brian2: {<<: *normalised, engine: brian2}
  latching: &latching
    <<: *normalised
    model: latching
    phases.settle.until: sum(network.active) >= points
  latching_brian2: {<<: *latching, engine: brian2}

readouts:
  network:
    kind: versus_serial
    of: settle/network.active
    output: settle/output.rate
    gram: P
    summary: false

summary:
  hopfield_error: {of: network.error, condition: hopfield}
  hopfield_brian2_error:
    of: network.error
    condition: hopfield_brian2
    label: "the same, in Brian2"
  normalised_error: {of: network.error, condition: normalised}
  normalised_brian2_error:
    of: network.error
    condition: normalised_brian2
    label: "the same, in Brian2"
  latching_error: {of: network.error, condition: latching}
  latching_brian2_error:
    of: network.error
    condition: latching_brian2
    label: "the same, in Brian2"
  latching_brian2_overlap: {of: network.overlap, condition: latching_brian2}

# One different point would change an error in its third digit.
expect:
  - that: abs(hopfield_error - hopfield_brian2_error) < 1e-9
    says: The paper's network picks the same points in Brian2 as on the native engine.
  - that: abs(normalised_error - normalised_brian2_error) < 1e-9
    says: So does the normalised network.
  - that: abs(latching_error - latching_brian2_error) < 1e-9
    says: So does the latching network.

figures:
  native:
    caption: >-
      Each network's active units on the native engine, with as many of the serial algorithm's
      points.
    <<: &points
      kind: network_points
      of: settle/network.active
      over: settle/retina.rate
      serial: network.serial_order
    conditions: [hopfield, normalised, latching]
  brian2:
    caption: The same in Brian2. Every dot should be where it is in the figure above.
    <<: *points
    conditions: [hopfield_brian2, normalised_brian2, latching_brian2]
