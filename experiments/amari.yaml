title: A neural field holds a bump of the predicted width
description: >
  A line of threshold units with near excitation and far inhibition, w(d) = (1 - d) exp(-d). A bump
  of width a holds if the integral of w from 0 to a, which is a exp(-a), equals the threshold. Of the
  two such widths the greater is stable (Amari 1977). Each trial's threshold is set for one width.

model:
  parameters: {tau: 10 ms, length: 24, units: 9600, cue: 0}
  layers:
    field:
      shape: $units
      equations: |
        x = length * (position() - 0.5)
        threshold = label(predicted) * exp(-label(predicted))
        tau * du/dt = -u + lateral + cue * exp(-4 * x^2) - threshold
        rate = u > 0
        width = length * mean(rate)
        miss = abs(width / label(predicted) - 1)
      initial: {u: -threshold}
  connections:
    hat:
      from: field
      to: field.lateral
      weights: {kind: distance, wrap: true, extent: $length, value: (1 - d) * exp(-d) * length / units}
data: {kind: trials, labels: {predicted: [1.5, 2, 2.5, 3]}}
phases:
  trial:
    segments:
      cue: {duration: 50 ms, set: {cue: 1}}
      delay: 950 ms
    record:
      - {of: field.u, period: 10 ms, units: {spread: 480}}
      - {of: field.width, period: 2 ms, units: 0}
      - {of: field.miss, units: 0}
readouts:
  miss: {kind: mean, of: trial/field.miss}
summary:
  miss: {of: miss, label: "difference from the predicted width, as a share of it"}
expect:
  - {that: miss < 0.02, says: Long after the cue the bumps have the predicted widths.}
figures:
  bump:
    caption: >-
      (a) The field in the trial whose bump should be 2 wide. The cue ends at 50 ms. (b) Each
      trial's bump settles at its predicted width.
    panels:
      - {kind: activity, of: trial/field.u, stimulus: 1}
      - {kind: curves, of: trial/field.width, each: predicted, y_label: width of the bump}
