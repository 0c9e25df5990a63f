title: "Local Feature Analysis: does the network pick the serial algorithm's points?"
description: >
  Penev & Atick (1996) describe a network with lateral inhibition, then use a serial algorithm in
  its place, which they believe gives nearly the same points. Here both run, on faces of people who
  are left out of the ensemble.

  Four networks are tried. "hopfield" is the paper's, with a signed threshold that leaves as many
  units active as the serial algorithm has points. "paper" is its own setting: a rectifier, with
  inhibition that leaves about one unit active for each mode. "normalised" and "latching" are our
  variants, and the last needs a global winner-take-all.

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
    stimuli: {part: test, at_most: 80}
    calibrate: {parameter: theta, measure: sum(network.active), target: $points, between: [0, 8]}
    until: steady
    tolerance: 1e-4
    steps: 50000
    record: [retina.rate, output.rate, network.active]
  # The first test face again, for the animation; then four faces, for the energy.
  watch:
    stimuli: {part: test, at_most: 1}
    until: steady
    tolerance: 1e-3
    steps: 20000
    period: 8 * $step
    record: [network.active]
  course:
    stimuli: {part: test, at_most: 4}
    steps: 400
    period: $step
    record: [totals.energy, totals.active]

conditions:
  hopfield: {}
  paper:
    g: rectifier
    theta: 0
    alpha: 700
    phases.settle.stimuli.at_most: 16
    phases.settle.tolerance: 1e-3
    phases.settle.calibrate:
      {parameter: alpha, measure: sum(network.active), target: $modes, between: [1, 2000],
       tolerance: 0.1, stimuli: 4, out_of_reach: nearest}
    phases.watch: null
    phases.course: null
  normalised:
    model: normalised
    phases.fit.learn: [K, P, network]
    phases.course: null
  latching: &latching
    model: latching
    phases.fit.learn: [K, P, network]
    phases.settle.calibrate: null
    phases.settle.until: sum(network.active) >= points
    phases.watch.until: sum(network.active) >= points
    phases.course: null
  latching_2x: &faster {<<: *latching, decay: 0.2, phases.watch: null}
  latching_4x: {<<: *faster, decay: 0.4}
  latching_8x: {<<: *faster, decay: 0.8}

readouts:
  network: {kind: versus_serial, of: settle/network.active, output: settle/output.rate, gram: P}
  random:
    kind: random_points
    output: settle/output.rate
    gram: P
    points: $points
    conditions: hopfield

summary:
  random_error: random.error
  chance_overlap: random.overlap
  hopfield: {of: network, condition: hopfield}
  normalised: {of: network, condition: normalised}
  latching: {of: network, condition: latching}
  paper: {of: network, condition: paper}

expect:
  - that: hopfield_overlap < 0.5 and paper_overlap < 0.5
    says: The paper's network does not pick the serial algorithm's points.
  - that: hopfield_error < random_error / 2 and hopfield_error > 1.5 * hopfield_serial_error
    says: >-
      Its points are much better than random ones, but clearly worse than the serial algorithm's.
  - that: normalised_error <= 1.15 * normalised_serial_error and normalised_overlap < 0.5
    says: >-
      The normalised network picks other points than the serial algorithm, which are about as good
      or better.
  - that: latching_overlap >= 0.95
    says: The latching network picks the serial algorithm's points, if it is slow enough.
  - that: >-
      max(abs(hopfield_active - points), max(abs(normalised_active - points),
      abs(latching_active - points))) <= points / 4
    says: >-
      On new faces, those three networks keep within a quarter of the number of points asked for.

figures:
  points:
    caption: >
      Each network's active units on three new faces, with the serial algorithm's points at the same
      count. A dot in a ring is a point that both pick. Look for whether the dots sit in the rings.
    kind: network_points
    of: settle/network.active
    over: settle/retina.rate
    serial: network.serial_order
    conditions: [hopfield, normalised, latching, paper]
  errors:
    caption: >
      a: The error of Ô, the whole output as its values at some points predict it. Small marks are
      single faces, and large ones are means. A network on or below the solid line is as good as the
      serial algorithm. b: The share of each network's points that the serial algorithm picks too.
    panels:
      - kind: point_errors
        serial: network.serial_errors
        random: random.errors
        errors: network.errors
        counts: network.counts
        conditions: [hopfield, normalised, latching, paper]
      - kind: bars
        of: {same pixel: network.overlap, within 1.5 pixels: network.near_overlap}
        marks: [network.chance, network.near_chance]
        y_label: overlap with the serial algorithm
        y_range: [0, 1.02]
        conditions: [hopfield, normalised, latching, paper]
  dynamics:
    caption: >
      The hopfield network on four faces. a: Its energy can only fall, as the paper says of
      symmetric weights. b: Units turn on once they reach threshold, and inhibition then limits
      their number.
    panels:
      - {kind: curves, of: course/totals.energy, each: stimulus, y_label: energy}
      - {kind: curves, of: course/totals.active, each: stimulus, y_label: active units}
  speed:
    caption: >
      The latching network's overlap with the serial algorithm, against the speed at which its
      threshold decays. If it recruits before the active units have settled, it picks other points.
    kind: curves
    of: {same pixel: network.overlap, within 1.5 pixels: network.near_overlap}
    x: parameters/decay
    x_label: decay of the threshold (1 / τ)
    y_label: overlap with the serial algorithm
    y_range: [0, 1.05]
    log_x: true
  settling:
    caption: >
      The networks settle on one face, while the serial algorithm picks its points. Each runs at its
      own speed, to end with the others.
    kind: settling
    of: watch/network.active
    over: settle/retina.rate
    serial: network.serial_order
    points: $points
