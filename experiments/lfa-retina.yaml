title: "Local Feature Analysis: the retina as a limit"
description: >
  Section 2 of Penev & Atick (1996). Patches of natural scenes are aligned with nothing, so every
  place has the same statistics. With as many modes N as pixels V, K should then be one
  centre-surround field, repeated everywhere, and P a delta.

model:
  parameters: {side: 16, modes: $side^2, kept: $modes, points: ceil($modes / 4), noise: 0}
  require: [points <= modes]
  layers:
    retina: {kind: input}
    output: {shape: retina, equations: rate = drive}
    predicted: {shape: retina, equations: rate = drive}
  connections:
    K: {from: retina, to: output.drive, rule: {kind: lfa, modes: $kept, noise: $noise}}
    P: {from: output, to: predicted.drive, rule: {kind: lfa, of: retina, modes: $kept, power: 0}}

data: {kind: patches, count: 20000, size: $side, resize: [$side, $side]}

phases:
  fit: {steps: 1, learn: [K, P]}
  show: {stimuli: {at_most: 64}, steps: 1, record: [output.rate]}

conditions:
  all: {}
  half: {kept: ceil($modes / 2)}
  quarter: {kept: ceil($modes / 4)}
  sixteenth: {kept: ceil($modes / 16)}

readouts:
  K: &profile {kind: field_profile, of: K, reach: ceil($side / 4)}
  P: {<<: *profile, of: P, summary: false}
  serial:
    kind: serial
    output: show/output.rate
    gram: P
    points: $points
    conditions: all
    keep: false
    summary: false

summary:
  P_own_share: {of: P.own_share, paper: "1"}
  P_own_share_half: {of: P.own_share, condition: half}
  P_own_share_quarter: {of: P.own_share, condition: quarter}
  K_surround: {of: K.surround, paper: "-1"}
  serial_error: {of: serial.error, label: error of the output that sparse points predict}

expect:
  - that: -1.25 < K_surround < -0.75
    says: K has a surround of the other sign, which about cancels its centre.
  - that: K_likeness > 0.95
    says: K is the same field at every place.
  - that: >-
      P_own_share_quarter < P_own_share_half < P_own_share and P_own_share > 0.99 * modes / side^2
    says: P nears a delta as N nears V.

figures:
  fields:
    caption: >
      The mean field about a unit's own place, for fewer and fewer modes. With all of them, K is
      centre-surround and P is a delta. With fewer, both widen and ring.
    paper: Section 2 derives this for a power spectrum of 1 / f², and has no figure.
    kind: mean_fields
    of: {K: K.field, P: P.field}
    titles: parameters/kept
  profiles:
    caption: >
      a: K against the distance from its centre, with all modes and with shares of them. b: The
      share of P's power that is at the unit itself, which is 1 for a delta.
    panels:
      - {kind: curves, of: K.profile, x_label: distance (pixels)}
      - kind: curves
        of: P.own_share
        x: parameters/kept
        x_label: number of modes N
        y_label: share of P's power at its own unit
        y_range: [0, 1.05]
