title: The ring model keeps its tuning at any contrast, and remembers a cue
description: >
  Units tuned to orientation excite their neighbours and inhibit the rest (Ben-Yishai, Bar-Or &
  Sompolinsky 1995). A bump that reaches theta_c from its peak holds itself up if
  J2 (theta_c - sin(4 theta_c) / 4) = pi. Its shape is cos 2θ - cos 2 theta_c, whatever the input.

model:
  parameters:
    tau: 10 ms
    units: 180
    theta_c: 0.5236          # 30 degrees
    J0: -12
    J2: pi / ($theta_c - sin(4 * $theta_c) / 4)
    tuned: 0.02              # the share of the input that depends on orientation
  layers:
    cortex:
      shape: $units
      equations: |
        away = pi * (position() - label(angle) / 180)
        feed = label(contrast) * (1 - tuned + tuned * cos(2 * away))
        tau * drate/dt = -rate + max(feed + lateral - 1, 0)
  connections:
    ring:
      from: cortex
      to: cortex.lateral
      weights: {kind: distance, wrap: true, extent: 180, value: (J0 + J2 * cos(pi * d / 90)) / units}
dt: 0.5
data:
  kind: trials
  labels: {contrast: [1.5, 2, 3, 5], angle: {from: 0, to: 178, step: 2}}
phases:
  tuning: {duration: 500 ms, record: {of: cortex.rate, units: 90}}
  memory:
    stimuli: {filter: {contrast: 2, angle: 60}}
    segments:
      cue: 200 ms
      delay: {duration: 800 ms, set: {tuned: 0}}
    period: 5 ms
    record: [cortex.rate]
conditions:
  recurrent: {}
  feedforward: {J0: 0, J2: 0, tuned: 0.5}
readouts:
  faint: {kind: tuning, of: tuning/cortex.rate, by: angle, period: 180, where: {contrast: 1.5}}
  strong: {kind: tuning, of: tuning/cortex.rate, by: angle, period: 180, where: {contrast: 5}}
  kept: {kind: tuning, of: memory/cortex.rate, by: unit, period: $units, after: 995}
  kept_at: {kind: mean, of: kept.preferred, conditions: recurrent}
summary:
  faint_width: {of: faint.width, label: tuning width at contrast 1.5 (degrees)}
  strong_width: {of: strong.width, label: at contrast 5}
  feedforward_faint: {of: faint.width, condition: feedforward, label: feedforward at contrast 1.5}
  feedforward_strong: {of: strong.width, condition: feedforward, label: feedforward at contrast 5}
  kept_width: {of: kept.width, label: the bump's width after the delay (units)}
  kept_at: {of: kept_at, label: the unit at its peak}
expect:
  - that: abs(strong_width - faint_width) < 1
    says: The tuning width, in degrees, does not depend on contrast.
  - that: feedforward_strong - feedforward_faint > 15
    says: Without the lateral connections it does.
  - that: abs(cos(pi * kept_width / units) - (1 + cos(2 * theta_c)) / 2) < 0.005
    says: 800 ms after the cue, the bump has the width that the theory gives.
  - that: abs(180 * kept_at / units - 60) < 1
    says: It still stands where the cue was.
figures:
  tuning:
    caption: The response of the unit that prefers 90°, at four contrasts.
    panels:
      - &tuning
        kind: curves
        title: recurrent
        conditions: recurrent
        of: tuning/cortex.rate
        along: angle
        each: contrast
        x_label: orientation (degrees)
        y_label: rate
      - {<<: *tuning, title: feedforward only, conditions: feedforward}
  memory:
    caption: The input is tuned to 60° for 200 ms, and is then the same for all units.
    panels:
      - {kind: activity, of: memory/cortex.rate, title: recurrent, conditions: recurrent}
      - {kind: activity, of: memory/cortex.rate, title: feedforward only, conditions: feedforward}
